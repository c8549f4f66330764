package tmpfs

import "os"

// margin is how far a Growing file's size runs ahead of its content, since only pages within it can be made huge.
const margin = ahead + 2*stretch

// A Growing file is filled from its start to an end that is not known yet. The caller truncates it to that at last.
type Growing struct {
	File *os.File
	huge HugePages
}

// Grow makes room for writes up to end. Calls come one at a time, and end never falls.
func (g *Growing) Grow(end int64) {
	_ = g.File.Truncate(end + margin) // or else Write fails
}

// Write puts parts end to end from offset on. Calls may run concurrently.
func (g *Growing) Write(offset int64, parts ...[]byte) bool {
	end := offset + length(parts)
	// A small file takes no more memory than it needs.
	for at := max((offset+stretch-1)/stretch*stretch, margin); at < end; at += stretch {
		g.huge.Prepare(g.File, at, end+margin)
	}
	m := Map(g.File, offset, end-offset)
	defer m.Close()
	return m.Write(offset, parts...)
}
