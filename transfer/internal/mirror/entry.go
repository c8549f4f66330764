package mirror

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/stamp"
)

// writebackTime is longer than a system keeps written data only in memory.
const writebackTime = 2 * time.Minute

// compareEntry compares two directories, or two entries of which neither is one. It reads no content.
func (t *Target) compareEntry(e *protocol.Listed, f *found) protocol.Verdict {
	s := stamp.Of(f.info)
	if e.Group != 0 {
		if g := t.classifier.group(e.Group); len(g.names) == 0 {
			g.file = s.ID
		} else if g.file != s.ID {
			return protocol.Wanted
		}
	}
	switch {
	case e.Kind == protocol.File && (t.Verify || !f.info.Mode().IsRegular() || s.Size != e.Size),
		e.Kind == protocol.Symlink && !t.pointsTo(f, e.Target),
		!t.sameTime(f, e.ModTime):
		return protocol.Wanted
	}
	t.unflushed = t.unflushed || e.Kind == protocol.File && s.ChangeTime > t.began.Add(-writebackTime).UnixNano()
	sameMode := e.Kind == protocol.Symlink || protocol.ModeBits(f.info.Mode()) == e.Mode
	switch {
	case sameMode && !t.Attributes.Differs(func() (*os.File, error) { return t.open(f) }, f.info, e.Attributes):
		return protocol.Same
	case e.Kind != protocol.File || s.Links > 1 || t.Atomic: // a change would show under the other names too
		return protocol.Wanted
	case t.DryRun:
		return protocol.Adjusted
	}
	return t.adjust(e, f)
}

func (t *Target) pointsTo(f *found, want string) bool {
	target, err := os.Readlink(local(t.scanner.top, f.path))
	return err == nil && target == want
}

func (t *Target) open(f *found) (*os.File, error) {
	return os.OpenFile(local(t.scanner.top, f.path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// adjust sets a file's mode and attributes. Where nothing comes of that, as on FAT, the file is the same.
func (t *Target) adjust(e *protocol.Listed, f *found) protocol.Verdict {
	path := local(t.scanner.top, f.path)
	file, err := t.open(f)
	if err != nil {
		return protocol.Wanted
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !sameFile(info, f.info) {
		return protocol.Wanted
	}
	reader := attrs.Reader{Options: t.Attributes.Options}
	before, _ := reader.Read(path, f.info)
	t.Attributes.Set(file, e.Attributes)
	t.Attributes.SetMode(file, protocol.FileMode(e.Mode))
	info, err := file.Stat()
	if err != nil {
		return protocol.Wanted
	}
	if after, _ := reader.Read(path, info); after == before && protocol.ModeBits(info.Mode()) == protocol.ModeBits(f.info.Mode()) {
		return protocol.Same
	}
	t.unflushed = true
	return protocol.Adjusted
}

// timeSteps are those in which file systems keep times: FAT, ext3 and SFTP, exFAT, and finer ones.
var timeSteps = []time.Duration{2 * time.Second, time.Second, 10 * time.Millisecond, time.Millisecond, time.Microsecond, 100}

// stepOf returns the coarsest step that t lies on.
func stepOf(t time.Time) time.Duration {
	for _, step := range timeSteps {
		if t.Truncate(step).Equal(t) {
			return step
		}
	}
	return 1
}

// sameTime allows for what the target's file system has rounded away, and no more.
func (t *Target) sameTime(f *found, want time.Time) bool {
	have := f.info.ModTime()
	gap := have.Sub(want).Abs()
	if gap == 0 || gap >= stepOf(have) {
		return gap == 0
	}
	device := stamp.Of(f.info).Device
	if t.timeSteps[device] == 0 {
		t.timeSteps[device] = t.measureStep(f)
	}
	return gap < t.timeSteps[device]
}

// measureStep sets a time on the directory above f, or on f if it is one, and puts the old time
// back. Where it may not, it goes by a time that the system itself has set.
func (t *Target) measureStep(f *found) time.Duration {
	dir := local(t.scanner.top, f.path)
	if !f.isDir() {
		dir = filepath.Dir(dir)
	}
	before, err := os.Stat(dir)
	if t.DryRun || err != nil || os.Chtimes(dir, time.Time{}, time.Unix(before.ModTime().Unix()|1, 123456789)) != nil {
		return stepOf(time.Unix(0, stamp.Of(f.info).ChangeTime))
	}
	after, err := os.Stat(dir)
	_ = os.Chtimes(dir, time.Time{}, before.ModTime()) // or else the next sync does
	if err != nil {
		return 1
	}
	return stepOf(after.ModTime())
}
