package session

import (
	"errors"
	"time"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer/internal/failure"
)

// Programs compare Progress, File and Summary with ==, so these hold no slice, map or function.

// Ready is what the other end needs.
type Ready struct {
	Code      string
	Addresses []string // where this end listens, the likeliest first; none if it does not
}

// Progress is the state of a transfer.
type Progress struct {
	Phase       string // waiting, checking, transferring or syncing
	Bytes       int64  // content that the receiver has
	TotalBytes  int64  // content known so far; 0 while a stream makes it unknowable
	MovedBytes  int64  // content that has crossed the link
	WireBytes   int64  // what that took
	ReusedBytes int64  // content that the receiver already had

	// With several receivers, Peer names the one that this is about. Where it is empty,
	// the counts above are sums, and the fields below are set.
	Peer                            string
	Receivers, Finished             int
	Slowest                         string // has the most left to receive
	SlowestBytes, SlowestTotalBytes int64
}

// File is the outcome for one entry.
type File struct {
	Path   string // below the destination, with slashes; any bytes but zero
	Size   int64
	BLAKE3 [32]byte // set if it arrived, unless a dry run has not read it
	Status string   // transferred, unchanged, conflict or skipped; in a sync also assumed or deleted
	Reason string   // why it did not arrive
	Lossy  bool     // it was rebuilt from a slide, and Size and BLAKE3 are its own
	Change string   // added, updated, renamed or deleted; empty if the destination is as it was
	DryRun bool     // this is what would have happened
	Peer   string   // the receiver, where there are several
}

const (
	statusAssumed = "assumed"
	statusDeleted = "deleted"
)

// LeftOut reports whether the entry is not as it should be at the receiver. Reason says why.
func (f File) LeftOut() bool {
	return !f.Arrived() && f.Status != statusAssumed && f.Status != statusDeleted
}

// Arrived reports whether the receiver has the file, verified.
func (f File) Arrived() bool {
	return f.Status == "transferred" || f.Status == "unchanged"
}

// A Link is a symbolic link that has arrived. Its fields are as those of File.
type Link struct {
	Path, Target   string
	Status, Change string
	DryRun         bool
	Peer           string
}

// An Offer is what a sender asks the receiver to accept. It comes from the peer, and binds that to nothing but the names.
type Offer struct {
	Names        []string // at the top level; any bytes
	Files, Bytes int64
	Exact        bool // or else they are lower bounds: the count took too long, or the sender is older
}

// Slide is one that has arrived. Options.File tells of each of its files.
type Slide struct {
	Path string // of the file or the directory
	*slide.Info
	Peer string // the receiver, where there are several
}

// A Summary describes a finished transfer.
type Summary struct {
	Files       int64 // that arrived, or that a sync has assumed
	LeftOut     int64 // entries that did not
	Bytes       int64 // content of the files that arrived
	WireBytes   int64 // frames, before QUIC's or TCP's overhead
	ReusedBytes int64 // content that the receiver already had
	GPUBytes    int64 // content that this end's GPU sealed or opened, or found by its hash to be there already
	MovedBytes  int64 // content that crossed the link
	DeltaBytes  int64 // the part of that which went as a difference from a base
	Elapsed     time.Duration
	Path        string // how the peer was reached, for people
	Bottleneck  string // the stage that held the transfer back most, for people

	// Each file and symbolic link that is not left out counts as one of these.
	Added, Updated, Renamed, Unchanged int64
	Deleted                            int64 // entries of any kind that a sync has removed
	// DryRun says that nothing was written. MovedBytes is then the content that would cross the link.
	DryRun bool
	// These are set where there are several receivers. The counts above are then sums, and WireBytes is what this end has uploaded.
	Receivers, Unfinished int
}

// A PeerResult is how one of several receivers has done. One that comes back gets another.
type PeerResult struct {
	Peer    string // its host; the text may come from the peer
	Summary Summary
	Err     error // what Send would return for it alone
}

// Finished reports whether the receiver has everything but the entries that were left out.
func (r PeerResult) Finished() bool { return r.Err == nil || errors.Is(r.Err, failure.ErrIncomplete) }
