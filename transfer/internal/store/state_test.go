package store

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
)

func journalOf(t *testing.T, content []byte, chunks int64) spans.Set {
	dir := t.TempDir()
	testtree.Write(t, dir, journalName(partialName("file")), content)
	s, err := New(dir, Options{})
	testtree.Must(t, err)
	defer s.Close()
	written, _ := s.Top.state.readJournal(partialName("file"), chunks)
	return written
}

// versionOne is a journal as docs/resume.md gives it, with a torn last record.
const versionOne = "warpjrnl\x01\x00\x00\x00\x00\x00\x00\x00" + "\x02\x00\x00\x00" + "\x00\x00\x00\x00" + "\x03\x00\x00\x00" + "\x01\x00"

func TestJournalVersions(t *testing.T) {
	if got := journalOf(t, []byte(versionOne), 9); !slices.Equal(got, spans.Set{{Start: 0, End: 1}, {Start: 2, End: 4}}) {
		t.Errorf("version 1 reads as %v", got)
	}
	if got := journalOf(t, []byte(strings.Replace(versionOne, "l\x01", "l\x02", 1)), 9); got != nil {
		t.Errorf("version 2 reads as %v", got)
	}
}

func FuzzJournal(f *testing.F) {
	f.Add([]byte(versionOne), uint32(9))
	f.Fuzz(func(t *testing.T, content []byte, chunks uint32) {
		if got := journalOf(t, content, int64(chunks)); !got.Valid(int64(chunks)) || len(got) >= protocol.MaxKeptSpans {
			t.Fatalf("%v for %d chunks", got, chunks)
		}
	})
}

func TestFaultsOfTheDiskAreFatalAndThoseOfAnEntryAreNot(t *testing.T) {
	for cause, fatal := range map[syscall.Errno]bool{syscall.EIO: true, syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EROFS: true, syscall.EACCES: false, syscall.ENAMETOOLONG: false, syscall.EFBIG: false} {
		if Fatal(fmt.Errorf("wrapped: %w", &fs.PathError{Err: cause})) != fatal {
			t.Errorf("%v: fatal is not %v", cause, fatal)
		}
	}
}

func TestNamesThatWindowsCannotHold(t *testing.T) {
	for name, refused := range map[string]bool{`a\b`: true, "a:b": true, "end.": true, "end" + " ": true, "NUL": true, "com1.txt": true, "\xe9": true, "a\n": true, "LONGNA~1.TXT": true, "notes.txt~1": false, "console": false, "é.txt": false, ".hidden": false} {
		if notForWindows.MatchString(name) != refused {
			t.Errorf("%q: refused is not %v", name, refused)
		}
	}
}
