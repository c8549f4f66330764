// Package transfer sends files, directory trees and streams from one host to
// another. One end calls Send and the other Receive, with the same code.
package transfer

import (
	"errors"
	"io"
	"time"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer/internal/pairing"
)

// Errors that errors.Is can tell apart. A cancelled context gives its own error.
var (
	// ErrUsage reports options or paths that cannot work.
	ErrUsage = errors.New("wrong usage")
	// ErrWrongCode reports that the two ends hold different codes.
	ErrWrongCode = pairing.ErrWrongCode
	// ErrTimeout reports a peer that did not come, or did not come back.
	ErrTimeout = errors.New("gave up waiting for the peer")
	// ErrPeer reports that the other end stopped the transfer.
	ErrPeer = errors.New("the other end stopped")
	// ErrIncomplete reports that some entries were left out and the rest arrived.
	// Events.File has named each, and the Summary is valid.
	ErrIncomplete = errors.New("some entries were left out")
)

// Options are what both ends have in common. Text is read as the command line's
// flags of the same names are, and an empty field takes the default.
type Options struct {
	// Code is the shared secret. Send makes one up if it is empty.
	Code string
	// One of these says where the ends meet. Without any, Send listens and
	// Receive finds it on the local network.
	Listen, Connect, Relay string
	RelayToken             string
	// SSH and RemoteWarp are the commands that start a far end: ssh and warp by default.
	SSH, RemoteWarp string
	// Timeout is how long to wait for the peer to come, or to come back: 10 minutes by default.
	Timeout time.Duration

	Engine    string // auto, cpu or gpu
	Devices   []int  // the GPUs to use
	Transport string // auto, quic or tcp
	Lanes     int    // how many connections carry frames

	SlideBatch int // how many slide families a GPU codes at once

	Events Events

	meetBy func(*endpoint) (Ready, error) // replaces meet: for ssh, and for tests in memory
}

// SendOptions configure Send.
type SendOptions struct {
	Options
	Codec       string   // auto, none, huffman, rans, lz4 or zstd
	Limit       int64    // the most wire bytes a second
	Exclude     []string // globs; one without a leading slash matches at any depth
	FollowLinks bool
	// Stream is what the path "-" sends, under StreamName.
	Stream     io.Reader
	StreamName string
	// To, as [USER@]HOST:DIR, starts the receiver through ssh. It gets the
	// plain data of Far, and this end's Timeout and Transport.
	To  string
	Far *ReceiveOptions
	// Slide, if set, sends slides and images as lossy pyramids, under other names.
	Slide *slide.Settings
}

// ReceiveOptions configure Receive.
type ReceiveOptions struct {
	Options
	// Stream, if set, takes the content of the one file offered, in place of a directory.
	Stream io.Writer
	// Overwrite lets a verified file replace one that differs.
	Overwrite bool
	// SlideFormat is what slides arrive as: tiff, dicom or bundle.
	SlideFormat string
	// Confirm, if set, decides whether to accept the top-level names offered.
	// They come from the peer, and may hold any bytes.
	Confirm func(names []string) bool
	// From, as [USER@]HOST:PATH on one host, starts the sender through ssh. It
	// gets the plain data of Far, and this end's Timeout and Transport.
	From []string
	Far  *SendOptions
}

// Events are optional callbacks. They run one at a time, and hold the transfer
// up while they do.
type Events struct {
	// Ready tells how the peer can reach this end, before it is waited for.
	Ready func(Ready)
	// Paired starts each pass over the files. Another pass follows a lost
	// connection, and reports every file again.
	Paired func()
	// Progress comes about ten times a second.
	Progress func(Progress)
	// File comes for each file that has arrived, and each entry of any kind that will not.
	File func(File)
	// Slide states the loss of each slide that has arrived. Its text may come from the peer.
	Slide func(Slide)
	// Notice is something that the user may want to know, and no error.
	Notice func(message string)
}

// Ready is what the other end needs.
type Ready struct {
	Code      string
	Addresses []string // where this end listens, the likeliest first; none if it connects
}

// Progress is the state of a transfer.
type Progress struct {
	Phase       string // waiting, checking, transferring or syncing
	Bytes       int64  // content that the receiver has
	TotalBytes  int64  // content known so far; 0 while a stream makes it unknowable
	MovedBytes  int64  // content that has crossed the link
	WireBytes   int64  // what that took
	ReusedBytes int64
}

// File is the outcome for one entry.
type File struct {
	Path   string // below the destination, with slashes; any bytes but zero
	Size   int64
	BLAKE3 [32]byte // set if it arrived
	Status string   // transferred, unchanged, conflict or skipped
	Reason string   // why it did not arrive
	Lossy  bool     // it was rebuilt from a slide, and Size and BLAKE3 are its own
}

// Arrived reports whether the receiver has the file, verified.
func (f File) Arrived() bool {
	return f.Status == "transferred" || f.Status == "unchanged"
}

// A Summary describes a finished transfer.
type Summary struct {
	Files       int64 // that arrived
	LeftOut     int64 // entries that did not
	Bytes       int64 // content of the files that arrived
	WireBytes   int64 // frames, before QUIC's or TCP's overhead
	ReusedBytes int64 // content that the receiver already had
	GPUBytes    int64 // content that this end's GPU coded, hashed and ciphered
	MovedBytes  int64 // content that crossed the link
	Elapsed     time.Duration
	Path        string // how the peer was reached
	Bottleneck  string // the stage that held the transfer back most
}
