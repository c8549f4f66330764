// Package stamp reads the metadata that tells one version of a file from another.
package stamp

import (
	"io/fs"
	"time"
)

// An ID identifies a file among all that are mounted. It is zero where the
// system gives none.
type ID struct {
	Device, Inode uint64
}

// A Stamp changes whenever its file does.
type Stamp struct {
	ID
	Size, ModTime, ChangeTime int64
	Allocated                 int64 // bytes that it takes on the disk
	Links                     uint64
	Sparse                    bool
}

// Of returns the stamp of the file that info describes.
func Of(info fs.FileInfo) Stamp {
	s := Stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Allocated: info.Size(), Links: 1}
	s.addSystem(info)
	return s
}

// SameContent reports whether the two are of one file with one content, though
// its names or its mode may have changed.
func (s Stamp) SameContent(other Stamp) bool {
	return s.ID == other.ID && s.Size == other.Size && s.ModTime == other.ModTime
}

// Same reports whether nothing at all has happened to the file between the two.
func (s Stamp) Same(other Stamp) bool {
	return s.SameContent(other) && s.ChangeTime == other.ChangeTime
}

// OutwaitTick comes before the first read of a file. It waits if the file has just been written,
// because a second write within the same tick of the clock would leave the stamp as it is.
func (s Stamp) OutwaitTick() {
	tick := 20 * time.Millisecond
	if s.ChangeTime%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	if age := time.Since(time.Unix(0, s.ChangeTime)); age > -tick {
		time.Sleep(tick - age)
	}
}
