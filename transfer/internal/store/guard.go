package store

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A guard notices that another program may have written to a partial file, so that only then is
// the file read back. It has two signs. The file's stamp must not change between warp's own
// writes. And since a stamp cannot tell two writers apart, nothing else on this host may open it.
//
// A nil guard notices nothing.
type guard struct {
	file   *os.File
	opened func() bool // ends the watch

	mu      sync.Mutex
	writers int
	last    stamp.Stamp
	suspect bool
}

func newGuard(file *os.File, w *watcher) (*guard, error) {
	g := &guard{file: file, opened: func() bool { return false }}
	if w != nil {
		g.opened = sync.OnceValue(w.watch(file))
	}
	return g, g.observe(true)
}

// change runs one of warp's own changes, which reaches up to the offset end.
func (g *guard) change(end int64, write func() error) error {
	if g == nil {
		return write()
	}
	g.mu.Lock()
	var err error
	// A write at the end would give a truncated file its size back.
	if g.writers == 0 || end >= g.last.Size {
		err = g.observe(g.writers > 0)
	}
	g.writers++
	g.mu.Unlock()
	if err == nil {
		err = write()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.writers--; g.writers == 0 && err == nil {
		err = g.observe(true)
	}
	if errors.Is(err, syscall.ESTALE) { // NFS, once another host has removed the file
		return errPartialTaken
	}
	return err
}

// observe takes the file's stamp. If warp has written since the last, only a shrinking is suspect.
func (g *guard) observe(wrote bool) error {
	info, err := g.file.Stat()
	if err != nil {
		return err
	}
	now := stamp.Of(info)
	if now.Links == 0 {
		return errPartialTaken
	}
	g.suspect = g.suspect || now.Size < g.last.Size || !wrote && !now.Same(g.last)
	g.last = now
	return nil
}

// verify follows the last change, and fails unless the file has the given size and hash.
func (g *guard) verify(size int64, hash protocol.Hash) error {
	if g == nil {
		return nil
	}
	if err := g.observe(false); err != nil {
		return err
	}
	if opened := g.opened(); !opened && !g.suspect && g.last.Size == size {
		return nil
	}
	g.last.OutwaitTick()
	g.suspect = false
	same, err := hasContent(g.file, size, hash)
	if err == nil {
		err = g.observe(false)
	}
	if err == nil && (!same || g.suspect) {
		return errPartialChanged
	}
	return err
}

func (g *guard) close() {
	if g != nil {
		g.opened()
	}
}

// hasContent reads the whole file.
func hasContent(file io.ReaderAt, size int64, hash protocol.Hash) (bool, error) {
	hasher := blake3.New()
	read, err := io.CopyBuffer(hasher, io.NewSectionReader(file, 0, size+1), make([]byte, min(size+1, protocol.ChunkSize)))
	return read == size && protocol.Hash(hasher.Sum(nil)) == hash, err
}
