package protocol

import (
	"math"
	"time"
)

// Limits on the messages of a sync.
const (
	MaxListed     = 1024    // entries in one Listing, or in one Deleted
	MaxListings   = 48      // Listings that await their Compared
	MaxXattrs     = 256     // extended attributes of one entry
	MaxXattrsSize = 1 << 17 // bytes of their names and values together
)

// A Change is what an entry that arrived did to the destination.
type Change uint8

// The changes.
const (
	NoChange Change = iota
	Added           // nothing had its name
	Updated         // it replaced something, or changed its metadata
	Renamed         // its content was found under another name
)

func (c Change) String() string {
	return [...]string{"", "added", "updated", "renamed"}[c]
}

// Attributes are the metadata that travels only if the user asks for it.
type Attributes struct {
	Owner  *Owner  // nil leaves the receiver's as it is
	Xattrs []Xattr // sorted by name
}

// An Owner has names, which come first, and numbers for a host that knows no such names.
type Owner struct {
	UID, GID    uint32
	User, Group string
}

// An Xattr is an extended attribute. POSIX ACLs are two of them.
type Xattr struct {
	Name, Value string
}

// Size returns what a counts towards MaxXattrsSize. a may be nil.
func (a *Attributes) Size() (size int) {
	if a != nil {
		for _, x := range a.Xattrs {
			size += len(x.Name) + len(x.Value)
		}
	}
	return size
}

// Weight returns what the offer counts towards MaxPendingEntries.
func (m *Offer) Weight() int { return 1 + m.Attributes.Size()/4096 }

func (w *wire) attributes(value **Attributes) {
	if !present(w, value) {
		return
	}
	a := *value
	if present(w, &a.Owner) {
		number(w, "user", &a.Owner.UID, math.MaxUint32-1)
		number(w, "group", &a.Owner.GID, math.MaxUint32-1)
		w.text("user", &a.Owner.User, 255)
		w.text("group", &a.Owner.Group, 255)
	}
	list(w, "extended attribute", &a.Xattrs, MaxXattrs, func(x *Xattr) {
		w.text("extended attribute", &x.Name, 255)
		w.text("extended attribute", &x.Value, MaxXattrsSize)
	})
	if w.decoding && a.Size() > MaxXattrsSize {
		w.fail("extended attributes exceed the limit of %d bytes", MaxXattrsSize)
	}
}

// present codes whether a pointer is set, and allocates what the decoder is to fill.
func present[T any](w *wire, pointer **T) bool {
	set := *pointer != nil
	if w.flag(&set); set && w.decoding {
		*pointer = new(T)
	}
	return set
}

// A Listed is one entry of the source. Entries are listed depth first, and those of a
// directory in the order of their names' bytes.
type Listed struct {
	Kind    Kind // File, Directory or Symlink
	Depth   int
	Name    string
	Mode    uint32
	ModTime time.Time
	Size    int64  // of a File
	Target  string // of a Symlink
	Group   uint64 // Files with the same number, unless it is 0, are names of one file
	// Partial says that the sender could not read all of it, so that nothing at or below its name
	// may be deleted.
	Partial    bool
	Attributes *Attributes
}

// Listing continues the list of the source's entries.
type Listing struct {
	Entries []Listed
	Last    bool
}

// An entry opens with these bits above its kind. Most say that a field differs from the previous entry's.
const (
	listedKind       = 3
	listedDepth      = 1 << 2
	listedMode       = 1 << 3
	listedTime       = 1 << 4
	listedGroup      = 1 << 5
	listedAttributes = 1 << 6
	listedPartial    = 1 << 7
)

func (m *Listing) fields(w *wire) {
	previous := &Listed{ModTime: time.Unix(0, 0)}
	list(w, "entry", &m.Entries, MaxListed, func(e *Listed) {
		e.fields(w, previous)
		previous = e
	})
	w.flag(&m.Last)
}

func (e *Listed) bits(previous *Listed) uint32 {
	bit := func(value uint32, set bool) uint32 {
		if set {
			return value
		}
		return 0
	}
	return uint32(e.Kind) | bit(listedDepth, e.Depth != previous.Depth) | bit(listedMode, e.Mode != previous.Mode) |
		bit(listedTime, !e.ModTime.Equal(previous.ModTime)) | bit(listedGroup, e.Group != 0) |
		bit(listedAttributes, e.Attributes != previous.Attributes) | bit(listedPartial, e.Partial)
}

func (e *Listed) fields(w *wire, previous *Listed) {
	bits := e.bits(previous)
	if number(w, "bits", &bits, 2*listedPartial-1); w.decoding {
		*e = Listed{
			Kind: Kind(bits & listedKind), Partial: bits&listedPartial != 0,
			Depth: previous.Depth, Mode: previous.Mode, ModTime: previous.ModTime, Attributes: previous.Attributes,
		}
	}
	w.nameAfter(&e.Name, previous.Name)
	if bits&listedDepth != 0 {
		number(w, "depth", &e.Depth, MaxDepth+1) // what lies too deep is listed as partial
	}
	if bits&listedMode != 0 {
		number(w, "mode", &e.Mode, 0o1777)
	}
	if bits&listedTime != 0 {
		w.timeAfter(&e.ModTime, previous.ModTime)
	}
	if bits&listedGroup != 0 {
		w.uint64(&e.Group)
	}
	if bits&listedAttributes != 0 {
		if w.decoding {
			e.Attributes = nil
		}
		w.attributes(&e.Attributes)
	}
	switch {
	case e.Kind == File:
		number(w, "size", &e.Size, MaxFileSize)
	case e.Kind == Symlink:
		w.text("link target", &e.Target, MaxTextSize)
	case e.Kind == Stream && w.decoding:
		w.fail("a stream cannot be listed")
	}
}

// nameAfter codes how many bytes a name shares with the one before it, and then the rest.
func (w *wire) nameAfter(name *string, previous string) {
	shared := 0
	for shared < min(len(*name), len(previous)) && (*name)[shared] == previous[shared] {
		shared++
	}
	rest := (*name)[shared:]
	number(w, "shared length", &shared, len(previous))
	if w.text("name", &rest, MaxNameSize); w.decoding {
		if *name = previous[:shared] + rest; !PlainName(*name) {
			w.fail("%q is not a plain name", *name)
		}
	}
}

func (w *wire) timeAfter(t *time.Time, previous time.Time) {
	seconds := previous.Unix() + w.signed(t.Unix()-previous.Unix())
	nanoseconds := int64(previous.Nanosecond()) + w.signed(int64(t.Nanosecond()-previous.Nanosecond()))
	if nanoseconds < 0 || nanoseconds >= 1e9 {
		w.fail("%d nanoseconds", nanoseconds)
	} else if w.decoding {
		*t = time.Unix(seconds, nanoseconds)
	}
}

// signed codes a number with its sign in the lowest bit, and returns it.
func (w *wire) signed(value int64) int64 {
	folded := uint64(value<<1 ^ value>>63)
	w.uint64(&folded)
	return int64(folded>>1) ^ -int64(folded&1)
}

// A Verdict is how a listed entry compares with the destination.
type Verdict uint8

// The verdicts.
const (
	Same     Verdict = iota
	Adjusted         // only its mode, owner or extended attributes differed, and the receiver has set them
	Wanted           // the sender is to offer it
)

// A Run is one verdict on Count entries in a row.
type Run struct {
	Verdict Verdict
	Count   int
}

// Compared answers the oldest unanswered Listing.
type Compared struct {
	Runs []Run
}

func (m *Compared) fields(w *wire) {
	list(w, "run", &m.Runs, MaxListed, func(r *Run) {
		number(w, "verdict", &r.Verdict, Wanted)
		number(w, "run", &r.Count, MaxListed)
	})
}

// A Deletion is one name that the receiver has removed, or has failed to.
type Deletion struct {
	Path   string // below the destination
	Size   int64
	Reason string // why it is still there
}

// Deleted tells the sender what was removed.
type Deleted struct {
	Entries []Deletion
}

func (m *Deleted) fields(w *wire) {
	list(w, "entry", &m.Entries, MaxListed, func(d *Deletion) {
		w.text("path", &d.Path, MaxTextSize)
		number(w, "size", &d.Size, math.MaxInt64)
		w.text("reason", &d.Reason, MaxTextSize)
	})
}

// Direct concerns a link that has begun inside ssh's pipe. It asks the near end to search for a direct
// path. With Moved it is instead an end's last message in the pipe: the next comes on that path.
type Direct struct {
	Moved bool
}

func (m *Direct) fields(w *wire) { w.flag(&m.Moved) }

// A Notice is what a far end has to tell the user.
type Notice struct {
	Text string
}

func (m *Notice) fields(w *wire) { w.text("notice", &m.Text, MaxTextSize) }
