package base

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/warp/warp/protocol"
)

var errMissing = errors.New("the base has no such file or tensor")

// A View is a base as one entry sees it. It is safe for concurrent use.
type View struct {
	base *Base
	own  func() place // the whole file at the entry's own path; without a name if there is none
}

// For returns the view of the entry with the given path, which starts with a top-level name.
func (b *Base) For(entry string) *View {
	return &View{b, sync.OnceValue(func() place { return b.counterpart(entry) })}
}

// counterpart takes a base directory to stand for the entry's top-level directory, or
// else to hold that.
func (b *Base) counterpart(entry string) place {
	_, below, nested := strings.Cut(entry, "/")
	var names []string
	switch {
	case b.isDir && nested:
		names = []string{below, entry}
	case b.isDir:
		names = []string{entry}
	case !nested || path.Base(entry) == filepath.Base(b.path):
		names = []string{"."}
	}
	for _, name := range names {
		if file, info, err := b.open(name); err == nil {
			if file.Close(); !info.IsDir() {
				return place{name, 0, info.Size()}
			}
		}
	}
	return place{}
}

// find prefers the entry's own file, since a directory may hold several models.
func (v *View) find(key uint32) (at place, found bool) {
	own := v.own()
	if key == 0 {
		return own, own.file != ""
	}
	x := v.base.index()
	if at, found = x.byFile[own.file][key]; !found {
		at, found = x.first[key]
	}
	return at, found
}

// ownHasTensors reports whether the file at the entry's own path is a checkpoint.
func (v *View) ownHasTensors() bool {
	return v.base.index().byFile[v.own().file] != nil
}

// Read fills dst with the extents, which lie in it in order, and with zeros between them.
func (v *View) Read(dst []byte, extents []protocol.Extent) (err error) {
	var file *os.File
	defer func() { file.Close() }()
	opened, end := "", 0
	for len(extents) > 0 {
		e := extents[0]
		at, found := v.find(e.Tensor)
		if !found {
			return errMissing
		}
		// Many small tensors in a row take one read.
		for extents = extents[1:]; len(extents) > 0 && continues(e, extents[0]); extents = extents[1:] {
			e.Length += extents[0].Length
		}
		if at.file != opened {
			file.Close()
			if file, _, err = v.base.open(at.file); err != nil {
				return err
			}
			opened = at.file
		}
		clear(dst[end:e.Start])
		end = e.Start + e.Length
		if _, err := file.ReadAt(dst[e.Start:end], at.offset+e.Offset); err != nil {
			return err
		}
	}
	clear(dst[end:])
	return nil
}

func continues(e, next protocol.Extent) bool {
	return next.Start == e.Start+e.Length && next.Tensor == e.Tensor && next.Offset == e.Offset+int64(e.Length)
}

// Private reports whether comparing these extents of a chunk could reveal an ordinary file a
// few bytes at a time. That is ruled out if they are the one extent that a sender's plan has,
// and that is long, or ends with the file. Checkpoints do not count as private.
func (v *View) Private(piece protocol.Piece, extents []protocol.Extent) bool {
	const long = 4096
	offset := int64(piece.Chunk) * protocol.ChunkSize
	rest := v.own().length - offset
	usual := protocol.Extent{Offset: offset, Length: int(min(int64(piece.Length), rest))}
	isUsual := len(extents) == 1 && extents[0] == usual && int64(usual.Length) >= min(long, rest)
	return !isUsual && v.own().file != "" && !v.ownHasTensors()
}
