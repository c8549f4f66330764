package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// journalHeader is the magic, version 1 and no feature bits. The index of each
// chunk that was written follows, in 4 bytes.
const journalHeader = "warpjrnl\x01\x00\x00\x00\x00\x00\x00\x00"

// A journal only says which chunks are worth checking, so it needs no checksum
// and no flush: whatever is wrong in it costs a re-send.
type journal struct {
	file   *os.File
	listed spans.Set // by earlier sessions
}

func (d *Dir) readJournal(partial string, chunks int64) (written spans.Set) {
	file, err := d.openState(journalName(partial), readFlags)
	if err != nil {
		return nil
	}
	defer file.Close()
	reader := bufio.NewReader(io.LimitReader(file, int64(len(journalHeader))+8*chunks))
	header := make([]byte, len(journalHeader))
	if _, err := io.ReadFull(reader, header); err != nil || string(header) != journalHeader {
		return nil
	}
	// One span is left for the chunks of an old file.
	for record := header[:4]; len(written) < protocol.MaxKeptSpans-1; {
		if _, err := io.ReadFull(reader, record); err != nil {
			break
		}
		if chunk := int64(binary.LittleEndian.Uint32(record)); chunk < chunks {
			written.Add(chunk)
		}
	}
	return written
}

// openJournal writes the journal anew, which clears any damage. The caller has
// locked the partial.
func (d *Dir) openJournal(partial string, listed spans.Set) (*journal, error) {
	_ = d.root.Remove(journalName(partial))
	file, err := d.root.OpenFile(journalName(partial), writeFlags|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	writer := bufio.NewWriter(file)
	_, _ = writer.WriteString(journalHeader) // Flush reports errors
	for chunk := range listed.All {
		_, _ = writer.Write(binary.LittleEndian.AppendUint32(writer.AvailableBuffer(), uint32(chunk)))
	}
	if err := writer.Flush(); err != nil {
		file.Close()
		return nil, err
	}
	return &journal{file, listed}, nil
}

func (j *journal) add(chunk int64) error {
	if j.listed.Has(chunk) {
		return nil
	}
	_, err := j.file.Write(binary.LittleEndian.AppendUint32(nil, uint32(chunk)))
	return err
}

func (j *journal) close() {
	j.file.Close()
}

var errNotState = errors.New("not a file that warp made")

// openState opens a state file, but nothing that a link has put in its place.
func (d *Dir) openState(name string, flags int) (*os.File, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || stamp.Of(info).Links != 1 {
		return nil, errNotState
	}
	// A partial is no more open than its final mode, which may be read-only.
	if info.Mode()&0o600 != 0o600 && d.root.Chmod(name, info.Mode()|0o600) == nil {
		defer func() { _ = d.root.Chmod(name, info.Mode()) }()
	}
	return d.root.OpenFile(name, flags, 0)
}

// lockState opens and locks a partial that exists.
func (d *Dir) lockState(partial string) (*os.File, fs.FileInfo, error) {
	file, err := d.openState(partial, writeFlags)
	if err != nil {
		return nil, nil, err
	}
	// Its last owner may have given it its final name since it was opened.
	err = lock(file)
	info, _ := file.Stat()
	if named, _ := d.root.Lstat(partial); err == nil && !os.SameFile(info, named) {
		err = errBusy
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// discardState deletes a partial and its journal unless a receiver is using them.
func (d *Dir) discardState(partial string) {
	file, _, err := d.lockState(partial)
	if errors.Is(err, errBusy) {
		return
	}
	if err == nil {
		defer file.Close()
	}
	_ = d.root.Remove(journalName(partial))
	if !errors.Is(err, fs.ErrNotExist) {
		_ = d.root.Remove(partial)
	}
}

// sweep deletes the state of files that are no longer sent.
func (d *Dir) sweep() {
	dir, err := d.root.Open(".")
	if err != nil {
		return
	}
	defer dir.Close()
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(1024)
		for _, name := range names {
			if isState(name) {
				d.discardState(name[:strings.LastIndexByte(name, '.')] + partialSuffix)
			}
		}
	}
}
