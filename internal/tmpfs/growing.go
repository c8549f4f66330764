package tmpfs

import "os"

// margin is how far a Growing file's size runs ahead of its content, since only pages within it can be made huge.
const margin = ahead + 2*stretch

// maxGrowing is the address space that a Growing file takes. Writes beyond it fail.
const maxGrowing = 1 << 38

// A Growing file is filled from its start to an end that is not known yet. The caller truncates it to that at last.
type Growing struct {
	file  *os.File
	whole Mapping // one for each write would have them wait for the lock on the address space
	huge  HugePages
}

// NewGrowing returns one that must be closed.
func NewGrowing(file *os.File) *Growing {
	return &Growing{file: file, whole: Map(file, 0, maxGrowing)}
}

// Close leaves the file open.
func (g *Growing) Close() { g.whole.Close() }

// Grow makes room for writes up to end. Calls come one at a time, and end never falls.
func (g *Growing) Grow(end int64) {
	_ = g.file.Truncate(end + margin) // or else Write fails
}

// Write puts parts end to end from offset on. Calls may run concurrently.
func (g *Growing) Write(offset int64, parts ...[]byte) bool {
	end := offset + length(parts)
	// A small file takes no more memory than it needs.
	for at := max((offset+stretch-1)/stretch*stretch, margin); at < end; at += stretch {
		g.huge.Prepare(g.file, at, end+margin)
	}
	return g.whole.Write(offset, parts...)
}
