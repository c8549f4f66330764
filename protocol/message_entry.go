package protocol

import (
	"io/fs"
	"strings"
	"time"
)

// A Kind is what an entry is.
type Kind uint8

// The kinds of entry.
const (
	File   Kind = iota
	Stream      // a file whose size is known only at its end
	Directory
	Symlink
	Hardlink
)

// HasContent reports whether entries of this kind are sent in chunks.
func (k Kind) HasContent() bool { return k == File || k == Stream }

// A Status is how an entry ended.
type Status uint8

// The statuses.
const (
	Transferred Status = iota
	Unchanged          // the receiver already had it
	Conflict           // something else has its name
	Skipped            // it could not be read or written
)

func (s Status) String() string {
	return [...]string{"transferred", "unchanged", "conflict", "skipped"}[s]
}

// Arrived reports whether the receiver now has the entry.
func (s Status) Arrived() bool {
	return s == Transferred || s == Unchanged
}

// Offer announces the next entry. Entries are numbered from 0 in the order of
// their offers, which is depth first.
type Offer struct {
	Kind    Kind
	Depth   int    // its directory is the latest one offered at Depth - 1
	Name    string // one path component, in bytes
	Mode    uint32 // permission bits and the sticky bit
	ModTime time.Time
	Size    int64  // of a File or Hardlink
	Sparse  bool   // the File has holes
	Linked  bool   // a later Hardlink may refer to this File
	Target  string // of a Symlink
	LinkTo  uint64 // the entry that a Hardlink is another name of
	Slide   Hash   // of a Stream that is a slide's bundle: the key of its source and settings; else zero

	Attributes *Attributes // in a sync that asks for them
	// SlideV1 is, with Slides2, the key under which an older warp would have begun the slide's bundle; or zero.
	SlideV1 Hash
}

func (m *Offer) fields(w *wire) {
	number(w, "kind", &m.Kind, Hardlink)
	number(w, "depth", &m.Depth, MaxDepth)
	w.name(&m.Name)
	number(w, "mode", &m.Mode, 0o1777)
	w.time(&m.ModTime)
	number(w, "size", &m.Size, MaxFileSize)
	w.flag(&m.Sparse)
	w.flag(&m.Linked)
	w.text("link target", &m.Target, MaxTextSize)
	w.uint64(&m.LinkTo)
	isSlide := m.IsSlide()
	if w.flag(&isSlide); isSlide {
		w.hash(&m.Slide)
	}
	hasV1 := m.SlideV1 != Hash{}
	if w.optional(m.Attributes != nil || hasV1) {
		w.attributes(&m.Attributes)
	}
	if w.optional(hasV1) {
		if w.flag(&hasV1); hasV1 {
			w.hash(&m.SlideV1)
		}
	}
}

// PlainName reports whether name is one path component that leads nowhere else.
func PlainName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= MaxNameSize && !strings.ContainsAny(name, "/\x00")
}

const stickyBit = 0o1000

// ModeBits returns the part of mode that travels. Setuid and setgid do not.
func ModeBits(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return uint32(mode.Perm()) | stickyBit
	}
	return uint32(mode.Perm())
}

// FileMode is the inverse of ModeBits.
func FileMode(bits uint32) fs.FileMode {
	if bits&stickyBit != 0 {
		return fs.FileMode(bits).Perm() | fs.ModeSticky
	}
	return fs.FileMode(bits).Perm()
}

func (w *wire) name(name *string) {
	w.text("name", name, MaxNameSize)
	if w.decoding && !PlainName(*name) {
		w.fail("%q is not a plain name", *name)
	}
}

func (w *wire) time(t *time.Time) {
	seconds, nanoseconds := uint64(t.Unix()), t.Nanosecond()
	w.uint64(&seconds)
	if number(w, "nanoseconds", &nanoseconds, 1e9-1); w.decoding {
		*t = time.Unix(int64(seconds), int64(nanoseconds))
	}
}

// Omit names something that the sender cannot offer.
type Omit struct {
	Path, Reason string
}

func (m *Omit) fields(w *wire) {
	w.text("path", &m.Path, MaxTextSize)
	w.text("reason", &m.Reason, MaxTextSize)
}

// A Span is the chunks from Start up to, but not including, End.
type Span struct {
	Start, End int64
}

// Answer asks for the content of a File or Stream.
type Answer struct {
	Entry       uint64
	Kept        []Span // chunks that the receiver may have, to be checked rather than sent
	CompareOnly bool   // the entry is a conflict if any chunk differs
	InOrder     bool   // the receiver cannot seek: every chunk is sent, in order
	Families    int    // of a slide, which the receiver has already

	OldSize int64 // of an old file in which the chunks that are not kept may be looked for
	HasBase bool  // the receiver may have the base that the sender announced
	SlideV1 bool  // the Families are of a bundle of version 1, under the offer's SlideV1
}

func (m *Answer) fields(w *wire) {
	w.uint64(&m.Entry)
	list(w, "span", &m.Kept, MaxKeptSpans, func(s *Span) {
		w.chunk(&s.Start)
		w.chunk(&s.End)
	})
	w.flag(&m.CompareOnly)
	w.flag(&m.InOrder)
	number(w, "families", &m.Families, MaxFamilies)
	if w.optional(m.OldSize > 0 || m.HasBase || m.SlideV1) {
		number(w, "old size", &m.OldSize, MaxFileSize)
	}
	if w.optional(m.HasBase || m.SlideV1) {
		w.flag(&m.HasBase)
	}
	if w.optional(m.SlideV1) {
		w.flag(&m.SlideV1)
	}
}

func (w *wire) chunk(index *int64) {
	number(w, "chunk", index, MaxFileSize/ChunkSize)
}

// A Claim is the sender's fresh hash of one chunk.
type Claim struct {
	Chunk int64
	Hash  Hash
	Hole  bool // the chunk is all zeros, which the receiver can make itself

	// With Copies, Hash is that of the copied bytes alone, and the chunk's piece holds the rest.
	Copies []Copy
}

// Check asks the receiver to use its own data for the chunks that match.
type Check struct {
	Entry  uint64
	Claims []Claim
}

func (m *Check) fields(w *wire) {
	w.uint64(&m.Entry)
	list(w, "claim", &m.Claims, MaxCheckChunks, func(c *Claim) {
		w.chunk(&c.Chunk)
		w.hash(&c.Hash)
		w.flag(&c.Hole)
	})
	if len(m.Claims) == 0 {
		w.fail("no claim")
	}
	w.copies(m.Claims)
}

// Checked answers the Check whose first claim is for Chunk.
type Checked struct {
	Entry     uint64
	Chunk     int64
	Differing uint64 // bit i is set if the chunk of claim i must be sent
}

func (m *Checked) fields(w *wire) {
	w.uint64(&m.Entry)
	w.chunk(&m.Chunk)
	number(w, "bits", &m.Differing, 1<<MaxCheckChunks-1)
}

// End closes an entry's content. The sender has checked that its source did not
// change while it was read.
type End struct {
	Entry uint64
	Size  int64
	Hash  Hash
	// Withheld is set where a dry run has left out content that a real run would send. Hash is then zero.
	Withheld *Withheld
}

// Withheld is what a dry run has not sent of an entry.
type Withheld struct {
	Bytes int64
}

func (m *End) fields(w *wire) {
	w.uint64(&m.Entry)
	number(w, "size", &m.Size, MaxFileSize)
	w.hash(&m.Hash)
	if w.optional(m.Withheld != nil) && present(w, &m.Withheld) {
		number(w, "withheld bytes", &m.Withheld.Bytes, MaxFileSize)
	}
}

// Result says how an entry ended.
type Result struct {
	Entry  uint64
	Status Status
	Reason string // why it did not arrive
	Change Change
}

func (m *Result) fields(w *wire) {
	w.uint64(&m.Entry)
	number(w, "status", &m.Status, Skipped)
	w.text("reason", &m.Reason, MaxTextSize)
	if w.optional(m.Change != NoChange) {
		number(w, "change", &m.Change, Renamed)
	}
}

// Abandon takes the place of End when the sender gives an entry up.
type Abandon Result

func (m *Abandon) fields(w *wire) {
	if (*Result)(m).fields(w); m.Status.Arrived() {
		w.fail("status %s", m.Status)
	}
}
