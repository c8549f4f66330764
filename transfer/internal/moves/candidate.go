package moves

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/warp/warp/protocol"
)

var errGone = errors.New("the receiver's file under its earlier name is no longer there")

// A Candidate is a file of the destination that may hold the content of another path.
type Candidate struct {
	finder   *Finder
	path     string
	size     int64
	modTime  int64
	replaced bool
	sameSize bool // as the file that replaces it

	mu    sync.Mutex
	held  *os.File // keeps the content of a file that is replaced
	users int
	hash  *protocol.Hash
}

func (c *Candidate) keys() []key {
	return []key{sizeKey(c.size), {c.size, true, c.modTime}}
}

func (c *Candidate) belongsTo(k key) bool { return slices.Contains(c.keys(), k) }

func (c *Candidate) open() (*os.File, error) {
	// O_NONBLOCK keeps a pipe that took the file's place from hanging the open.
	file, err := c.finder.root.OpenFile(c.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, errGone
	}
	return file, nil
}

func (c *Candidate) hold() (err error) {
	c.held, err = c.open()
	return err
}

// ReadAt reads what the file holds now, which the caller must check.
func (c *Candidate) ReadAt(dst []byte, offset int64) (n int, err error) {
	c.mu.Lock()
	file := c.held
	c.mu.Unlock()
	if file == nil {
		if file, err = c.open(); err != nil {
			return 0, err
		}
		defer file.Close()
	}
	return file.ReadAt(dst, offset)
}

// fingerprint returns zeros if the file cannot be read.
func (c *Candidate) fingerprint() protocol.Hash {
	c.mu.Lock()
	known := c.hash
	c.mu.Unlock()
	if known != nil {
		return *known
	}
	hash, _ := Fingerprint(c, c.size)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hash = &hash
	return hash
}

func (c *Candidate) retain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users++
}

// Release says that the caller of Find reads no more.
func (c *Candidate) Release() {
	c.mu.Lock()
	c.users--
	unused := c.users == 0
	c.mu.Unlock()
	if unused {
		c.close()
	}
}

func (c *Candidate) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held != nil {
		c.held.Close()
		c.held = nil
	}
}
