package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/warp/warp/internal/jpeghint"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/directio"
	"github.com/warp/warp/transfer/internal/stamp"
)

// ErrChanged reports a file that is no longer as the walk found it.
var ErrChanged = errors.New("it changed while it was being sent; send it again")

var errGrew = fmt.Errorf("%w, or with --growing if it is only appended to", ErrChanged)

// A File reads one version of a file, the one that the walk found, or fails.
// It keeps a descriptor only between Retain and Release.
type File struct {
	Waiting directio.Waiting // may be set before the first read

	path    string
	stamp   stamp.Stamp
	growing bool  // it may be appended to
	skip    int64 // chunks that come before a sample

	view   *io.SectionReader // what Transform has put in the place of the content
	finder jpeghint.Finder

	mu     sync.Mutex
	users  int
	file   *os.File
	direct *directio.File
	grown  int64 // the largest size that it was seen to have
}

// Retain must precede reads.
func (f *File) Retain() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users++
}

// Release undoes one Retain.
func (f *File) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users == 0 && f.file != nil {
		f.file.Close()
		f.direct.Close()
		f.file, f.direct = nil, nil
	}
}

func (f *File) open() (file *os.File, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		f.stamp.OutwaitTick()
		if f.file, err = open(f.path); err == nil {
			f.direct = directio.Open(f.file, os.O_RDONLY, f.stamp.Size, f.Waiting)
		}
	}
	return f.file, err
}

// ReadChunk fills dst, which has the chunk's length. It keeps a large file out of the page cache.
func (f *File) ReadChunk(chunk int64, dst []byte) error {
	if f.view == nil {
		file, err := f.open()
		if err != nil {
			return err
		}
		if f.direct.Read(dst, (f.skip+chunk)*protocol.ChunkSize) {
			return f.verify(file)
		}
	}
	_, err := f.ReadAt(dst, chunk*protocol.ChunkSize)
	return err
}

// ReadAt fills dst, which must lie within the file, through the page cache. With an error it returns 0.
func (f *File) ReadAt(dst []byte, offset int64) (int, error) {
	if f.view != nil {
		return f.view.ReadAt(dst, offset)
	}
	return f.readStored(dst, offset)
}

func (f *File) readStored(dst []byte, offset int64) (int, error) {
	file, err := f.open()
	if err != nil {
		return 0, err
	}
	offset += f.skip * protocol.ChunkSize
	if len(dst) >= protocol.ChunkSize {
		readAhead(file, protocol.Chunks(offset)*protocol.ChunkSize, f.stamp.Size)
	}
	if _, err = file.ReadAt(dst, offset); errors.Is(err, io.EOF) {
		err = ErrChanged
	} else if err == nil {
		err = f.verify(file)
	}
	if err != nil {
		return 0, err
	}
	return len(dst), nil
}

// ReadEmpty confirms that a file whose size is 0 has no content, unlike those in /proc.
func (f *File) ReadEmpty() error {
	file, err := f.open()
	if err != nil {
		return err
	}
	n, _ := file.ReadAt(make([]byte, 1), 0)
	if info, err := file.Stat(); err == nil && n > 0 && info.Size() == 0 {
		return errors.New("it has more content than its size says; pipe it into `warp send -`")
	}
	return f.verify(file)
}

// IsHole reports whether a chunk lies wholly in a hole.
func (f *File) IsHole(chunk int64) (bool, error) {
	if !f.stamp.Sparse || f.view != nil {
		return false, nil
	}
	file, err := f.open()
	if err != nil {
		return false, err
	}
	start := (f.skip + chunk) * protocol.ChunkSize
	return nextData(file, start) >= start+protocol.ChunkSize, f.verify(file)
}

// verify follows each read. A file of several chunks stays open for long, so it must also still
// have its name: not every file system marks a file that another has replaced.
func (f *File) verify(file *os.File) error {
	err := f.compare(file.Stat)
	if err == nil && f.stamp.Size > protocol.ChunkSize {
		err = f.compare(func() (fs.FileInfo, error) { return stat(f.path) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	return err
}

func (f *File) compare(look func() (fs.FileInfo, error)) error {
	f.mu.Lock()
	least := max(f.grown, f.stamp.Size+1)
	f.mu.Unlock()
	info, err := look()
	if err != nil || stamp.Of(info).Same(f.stamp) {
		return err
	}
	if f.growing && info.Size() == f.stamp.Size { // an append sets the time before the size
		stamp.Of(info).OutwaitTick()
		if info, err = look(); err != nil {
			return err
		}
	}
	switch {
	case stamp.Of(info).ID != f.stamp.ID || info.Size() < least:
		return ErrChanged
	case !f.growing:
		return errGrew
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.grown = max(f.grown, info.Size())
	return nil
}
