package source

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// Without O_NONBLOCK, a pipe that took a file's place would hang the open.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

// ErrChanged reports a file that is no longer as the walk found it.
var ErrChanged = errors.New("it changed while it was being sent; send it again")

// A File reads one version of a file, the one that the walk found, or fails.
// It keeps a descriptor only between Retain and Release.
type File struct {
	path  string
	stamp stamp.Stamp
	skip  int64 // chunks that come before a sample

	mu    sync.Mutex
	users int
	file  *os.File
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
		f.file = nil
	}
}

func (f *File) open() (file *os.File, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		f.stamp.OutwaitTick()
		f.file, err = os.OpenFile(f.path, openFlags, 0)
	}
	return f.file, err
}

// ReadChunk fills dst, which has the chunk's length.
func (f *File) ReadChunk(chunk int64, dst []byte) error {
	_, err := f.ReadAt(dst, chunk*protocol.ChunkSize)
	return err
}

// ReadAt fills dst, which must lie within the file. With an error it returns 0.
func (f *File) ReadAt(dst []byte, offset int64) (int, error) {
	file, err := f.open()
	if err != nil {
		return 0, err
	}
	offset += f.skip * protocol.ChunkSize
	if len(dst) >= protocol.ChunkSize {
		readAhead(file, protocol.Chunks(offset)*protocol.ChunkSize, f.stamp.Size)
	}
	if _, err = file.ReadAt(dst, offset); err == io.EOF {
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
	if n, _ := file.ReadAt(make([]byte, 1), 0); n > 0 {
		return errors.New("it has more content than its size says; pipe it into `warp send -`")
	}
	return f.verify(file)
}

// IsHole reports whether a chunk lies wholly in a hole.
func (f *File) IsHole(chunk int64) (bool, error) {
	if !f.stamp.Sparse {
		return false, nil
	}
	file, err := f.open()
	if err != nil {
		return false, err
	}
	start := (f.skip + chunk) * protocol.ChunkSize
	return nextData(file, start) >= start+protocol.ChunkSize, f.verify(file)
}

func (f *File) verify(file *os.File) error {
	info, err := file.Stat()
	if err == nil && !stamp.Of(info).Same(f.stamp) {
		return ErrChanged
	}
	return err
}
