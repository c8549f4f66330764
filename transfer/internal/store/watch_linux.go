package store

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A watcher tells whether any process on this host has opened a file.
type watcher struct {
	once sync.Once
	fd   int
	ok   bool
}

// watch returns the function that ends the watch and gives the answer. Where inotify is
// used up, the answer is no.
func (w *watcher) watch(file *os.File) func() bool {
	w.once.Do(func() {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		w.fd, w.ok = fd, err == nil
	})
	watch, err := unix.InotifyAddWatch(w.fd, procPath(file), unix.IN_OPEN|unix.IN_CLOSE_WRITE|unix.IN_ONESHOT)
	return func() bool {
		if err != nil {
			return false
		}
		// The first event removes the watch, so no event needs to be read.
		_, err := unix.InotifyRmWatch(w.fd, uint32(watch))
		return err != nil
	}
}

func (w *watcher) close() {
	if w.ok {
		w.ok = false
		go unix.Close(w.fd) // the kernel takes some milliseconds over it
	}
}
