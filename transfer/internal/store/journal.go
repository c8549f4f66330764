package store

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// journalHeader is the magic, version 1 and no feature bits. Records of 4 bytes follow: the
// index of each chunk that was written, and marks.
const journalHeader = "warpjrnl\x01\x00\x00\x00\x00\x00\x00\x00"

// A mark says who has the partial open, where a lock cannot. No chunk's index is that large.
type mark uint32

const (
	firstMark  mark = 1 << 31
	markClosed mark = 1<<32 - 1
)

// markOpenHere is the mark of this host.
func markOpenHere() mark { return firstMark | mark(stamp.Host())&^1 }

// A journal only says which chunks are worth checking, so it needs no checksum and no flush:
// whatever is wrong in it costs a re-send.
type journal struct {
	file   *os.File
	listed spans.Set // by earlier sessions
	marked bool
}

// readJournal returns the chunks that a partial's journal lists, and its last mark or 0.
func (s stateFiles) readJournal(partial string, chunks int64) (written spans.Set, last mark) {
	file, err := s.open(journalName(partial), readFlags)
	if err != nil {
		return nil, 0
	}
	defer file.Close()
	reader := bufio.NewReader(io.LimitReader(file, int64(len(journalHeader))+8*chunks+8))
	header := make([]byte, len(journalHeader))
	if _, err := io.ReadFull(reader, header); err != nil || string(header) != journalHeader {
		return nil, 0
	}
	for record := header[:4]; ; {
		if _, err := io.ReadFull(reader, record); err != nil {
			return written, last
		}
		switch value := binary.LittleEndian.Uint32(record); {
		case mark(value) >= firstMark:
			last = mark(value)
		case int64(value) < chunks && len(written) < protocol.MaxKeptSpans-1: // one span is left for an old file
			written.Add(int64(value))
		}
	}
}

// takeJournal removes a partial's journal and returns its last mark. Of several receivers that
// try at once, the rename lets only one see it.
func (s stateFiles) takeJournal(partial string, chunks int64) mark {
	private := privateName()
	if s.root.Rename(journalName(partial), journalName(private)) != nil {
		return 0
	}
	_, last := s.readJournal(private, chunks)
	_ = s.root.Remove(journalName(private))
	return last
}

// createJournal writes the journal anew, which clears any damage. The caller owns the partial.
func (s stateFiles) createJournal(partial string, listed spans.Set, marked bool) (*journal, error) {
	_ = s.root.Remove(journalName(partial))
	file, err := s.root.OpenFile(journalName(partial), writeFlags|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	writer := bufio.NewWriter(file)
	_, _ = writer.WriteString(journalHeader) // Flush reports errors
	if marked {
		_, _ = writer.Write(record(uint32(markOpenHere())))
	}
	for chunk := range listed.All {
		_, _ = writer.Write(record(uint32(chunk)))
	}
	if err := writer.Flush(); err != nil {
		file.Close()
		return nil, err
	}
	return &journal{file, listed, marked}, nil
}

func record(value uint32) []byte { return binary.LittleEndian.AppendUint32(nil, value) }

func (j *journal) add(chunk int64) error {
	if j.listed.Has(chunk) {
		return nil
	}
	_, err := j.file.Write(record(uint32(chunk)))
	return err
}

// closeForResume closes the journal of a partial that is closed, so that any host may carry on in it.
func (j *journal) closeForResume() {
	if j.marked {
		_, _ = j.file.Write(record(uint32(markClosed))) // without it, the next receiver makes a copy
	}
	j.file.Close()
}
