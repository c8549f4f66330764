// Package moves finds the content of an offered file under another name in the destination.
//
//  1. While a sync compares the trees, a Finder hears the sizes of the files that will be offered,
//     and which files of the destination the source lacks or will replace: the candidates.
//  2. Prepare keeps the candidates that have such a size, and opens those that will be replaced,
//     so that swaps and chains of names work in any order.
//  3. For an offer that has candidates, the sender gives a Fingerprint, and Find picks by that.
//  4. The receiver checks and copies the candidate's chunks like any that it kept.
//
// A candidate is only ever read, so no name is missing at any time.
package moves

import (
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
)

const (
	// maxCandidates bounds the memory. Half of the places are kept for files of a chunk or more.
	maxCandidates = 1 << 20
	// maxGuesses bounds the candidates with another time that one offer has fingerprinted.
	maxGuesses = 1024
)

// A Finder serves one session. Want, Add, AddTree and Prepare run one at a time, and before the others.
type Finder struct {
	wanted     map[int64]int // how many files of each size will be offered
	candidates []*Candidate
	trees      []string

	// These do not change after Prepare.
	root   *os.Root
	groups map[key]*group
	byPath map[string]*Candidate // those that will be replaced

	mu      sync.Mutex
	lookups int // that may yet come to Find: one for each call of Expect, and one until Finish
}

// A key names the candidates of a size, or those among them that also have a time.
type key struct {
	size    int64
	timed   bool
	modTime int64
}

func sizeKey(size int64) key { return key{size: size} }

func timeKey(size int64, modTime time.Time) key { return key{size, true, modTime.UnixNano()} }

// A group fingerprints its candidates only as far as the offers call for.
type group struct {
	count int

	mu     sync.Mutex
	unread []*Candidate
	read   map[protocol.Hash]*Candidate
}

// NewFinder returns a Finder without candidates.
func NewFinder() *Finder {
	return &Finder{wanted: map[int64]int{}, groups: map[key]*group{}, byPath: map[string]*Candidate{}, lookups: 1}
}

// Want notes that a file of this size will be offered.
func (f *Finder) Want(size int64) {
	if size > 0 && (len(f.wanted) < maxCandidates || size >= protocol.ChunkSize) {
		f.wanted[size]++
	}
}

// Add notes an entry of the destination that the source lacks. The path has slashes, and starts below the top.
func (f *Finder) Add(path string, info fs.FileInfo) {
	f.add(&Candidate{path: path}, info)
}

// AddReplaced notes an entry that one of the source will replace. If that is a file, size is its size.
func (f *Finder) AddReplaced(path string, info fs.FileInfo, size int64) {
	f.add(&Candidate{path: path, replaced: true, sameSize: size == info.Size()}, info)
}

func (f *Finder) add(c *Candidate, info fs.FileInfo) {
	c.finder, c.size, c.modTime = f, info.Size(), info.ModTime().UnixNano()
	hasPlace := len(f.candidates) < maxCandidates/2 || len(f.candidates) < maxCandidates && c.size >= protocol.ChunkSize
	if info.Mode().IsRegular() && c.size > 0 && hasPlace {
		f.candidates = append(f.candidates, c)
	}
}

// AddTree is Add for all that a directory holds. It is not read unless some file is wanted.
func (f *Finder) AddTree(path string) {
	f.trees = append(f.trees, path)
}

// Expect reports whether an offered file has candidates. If so, Find must follow. With sameTime,
// only those count that also have its time, as a move leaves it.
func (f *Finder) Expect(path string, size int64, modTime time.Time, sameTime bool) bool {
	k := sizeKey(size)
	if sameTime {
		k = timeKey(size, modTime)
	}
	g := f.groups[k]
	if own := f.byPath[path]; g == nil || g.count == 1 && own != nil && own.belongsTo(k) {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lookups++
	return true
}

// Find returns a candidate with the fingerprint, which the caller must release. It returns nil
// if there is none, or if the file that has the path already is as good, as oldFits tells.
func (f *Finder) Find(path string, size int64, modTime time.Time, fingerprint protocol.Hash, oldFits func() bool) *Candidate {
	defer f.Finish()
	c := f.groups[timeKey(size, modTime)].find(fingerprint, maxCandidates)
	if c == nil && !oldFits() {
		c = f.groups[sizeKey(size)].find(fingerprint, maxGuesses)
	}
	if c == nil || c == f.byPath[path] {
		return nil
	}
	c.retain()
	return c
}

func (g *group) find(fingerprint protocol.Hash, limit int) *Candidate {
	if g == nil || fingerprint == (protocol.Hash{}) { // which stands for a file that cannot be read
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; g.read[fingerprint] == nil && len(g.unread) > 0 && limit > 0; limit-- {
		if g.read == nil {
			g.read = map[protocol.Hash]*Candidate{}
		}
		g.read[g.unread[0].fingerprint()] = g.unread[0]
		g.unread = g.unread[1:]
	}
	return g.read[fingerprint]
}

// Finish says that no offer follows. Once every Find has returned, the replaced files that
// nothing needs are closed, which frees their space.
func (f *Finder) Finish() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lookups--; f.lookups == 0 {
		for _, c := range f.byPath {
			c.Release()
		}
	}
}

// Close releases all that is still open.
func (f *Finder) Close() {
	for _, c := range f.byPath {
		c.close()
	}
	if f.root != nil {
		f.root.Close()
	}
}
