package session

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/internal/slide"
)

// Each option is declared here alone, for the command, the Go API and the far end of ssh.
// Every field needs an ssh tag, which says whether a near end may pass it to its far end:
//
//	ssh:"-"              never
//	ssh:"Name"           yes; a far end that does not know it refuses
//	ssh:"Name,optional"  yes; a far end that does not know it does without, and the user is told
//
// A field does not travel while it is zero, or has the value of its default tag. With the value
// of its optional tag, it travels as an optional one. A field that never travels is ignored in Far,
// unless far:"refuse" makes setting it there an error.

// Options are what both ends have in common. Text is read as the command's flags
// of the same names are, and an empty field takes the default.
type Options struct {
	// Code is the shared secret. Send makes one up if it is empty, and gives it to Ready.
	Code string `ssh:"Code"`
	// At most one of Listen, Connect and Relay says where the ends meet. With none,
	// Send listens, and Receive looks for it on the local network.
	Listen, Connect, Relay string `ssh:"-"`
	RelayToken             string `ssh:"-"`
	// SSH and RemoteWarp are the commands that start a far end: ssh and warp by default.
	SSH, RemoteWarp string `ssh:"-"`
	// SSHOnly keeps all traffic inside ssh: neither end opens a port.
	SSHOnly bool `ssh:"SSHOnly"`
	// Interface is the only network interface of this host that a direct path may use,
	// where the ends meet through ssh or a relay.
	Interface string `ssh:"-"`
	// Install is the path of a warp program, to be copied to a far host that lacks warp.
	Install string `ssh:"-"`
	// Timeout is how long to wait for the peer to come, or to come back.
	Timeout time.Duration `ssh:"Timeout" default:"10m0s"`

	Engine     string `ssh:"Engine" default:"auto"`    // auto, cpu or gpu
	Devices    []int  `ssh:"Devices"`                  // the GPUs to use
	Transport  string `ssh:"Transport" default:"auto"` // auto, quic or tcp
	Lanes      int    `ssh:"Lanes"`                    // how many connections carry frames
	SlideBatch int    `ssh:"SlideBatch"`               // how many slide families a GPU codes at once
	// DICOMTags is the path of a table on this host, with identifiers for slides that arrive as DICOM.
	DICOMTags string `ssh:"-" far:"refuse"`

	// DryRun reports what a transfer would do, and writes nothing. A peer that has not set it too gets an error.
	DryRun bool `ssh:"-" far:"refuse"`

	// The callbacks run one at a time, and hold the transfer up while they do.

	// Ready tells how the peer can reach this end, before it is waited for.
	Ready func(Ready) `ssh:"-"`
	// Paired starts each pass over the files. Another pass follows a lost connection.
	Paired func() `ssh:"-"`
	// Progress comes about ten times a second.
	Progress func(Progress) `ssh:"-"`
	// File comes for each file that has arrived, and each entry of any kind that
	// will not. After a lost connection, it comes for all of them again.
	File func(File) `ssh:"-"`
	// Link comes for each symbolic link that has arrived.
	Link func(Link) `ssh:"-"`
	// SlideArrived states the loss of each slide. Its text may come from the peer.
	SlideArrived func(Slide) `ssh:"-"`
	// SlideUncoded comes for each image that travels without the slide coding that was asked for.
	SlideUncoded func(path string, size int64, reason string) `ssh:"-"`
	// Notice is something that the user may want to know, and no error.
	Notice func(message string) `ssh:"-"`
}

// SendOptions configure Send and Bench.
type SendOptions struct {
	Options
	Codec       string   `ssh:"Codec" default:"auto" optional:"jpeg"` // auto, none, huffman, rans, lz4, zstd or jpeg
	Limit       int64    `ssh:"Limit"`                                // the most wire bytes a second
	Exclude     []string `ssh:"Exclude"`                              // globs; one without a leading slash matches at any depth
	FollowLinks bool     `ssh:"FollowLinks"`
	// Growing sends a file that is being appended to as far as it stood when it was found.
	Growing bool `ssh:"Growing"`
	// Include makes exceptions to Exclude. Where Exclude is empty or holds "*", only what Include matches is sent.
	Include []string `ssh:"Include"`
	// Files, unless it is nil, are the only entries that are sent, by their paths below what is named.
	Files []string `ssh:"Files"`
	// As is the name under which the one path arrives.
	As string `ssh:"-" far:"refuse"`
	// Base is a file or directory that the receiver is thought to have too, such as the
	// previous checkpoint. What it has in common with the paths goes as a difference.
	Base string `ssh:"Base,optional"`
	// Stream is what the path "-" sends, under StreamName.
	Stream     io.Reader `ssh:"-"`
	StreamName string    `ssh:"-"`
	// Slide, if set, sends slides and images as lossy pyramids, under other names.
	Slide *slide.Settings `ssh:"Slide"`
	// SlideExclude are globs for the images that Slide is to spare.
	SlideExclude []string `ssh:"SlideExclude"`
	// Deidentify leaves out labels, macro images, identifying fields, and any file that cannot be cleaned.
	Deidentify bool `ssh:"Deidentify"`
	// To, as [USER@]HOST:DIR, starts the receiver through ssh. That gets the
	// options in Far, and this end's Timeout and Transport.
	To  string          `ssh:"-"`
	Far *ReceiveOptions `ssh:"-"`
	// Hosts are more places like To. Any of them, and To, may be a list such as node[01-16]:DIR.
	// The receivers forward to each other, each within Limit.
	Hosts []string `ssh:"-"`
	// Receivers is how many come with the code, if that is more than one.
	Receivers int `ssh:"-"`
	// PeerEnded comes as each of several receivers finishes or fails.
	PeerEnded func(PeerResult) `ssh:"-"`
}

// ReceiveOptions configure Receive.
type ReceiveOptions struct {
	Options
	// Stream, if set, takes the content of the one file offered, in place of a directory.
	Stream io.Writer `ssh:"-"`
	// Overwrite lets a verified file replace one that differs.
	Overwrite bool `ssh:"Overwrite"`
	// Atomic makes what arrives appear whole or not at all.
	Atomic bool `ssh:"Atomic"`
	// Base is where this end has the sender's base. By default that is the entry being
	// replaced, or else the one in the destination that has the last name of the sender's.
	Base string `ssh:"Base,optional"`
	// Limit is the most bytes a second to forward to the sender's other receivers.
	Limit int64 `ssh:"-"`
	// SlideFormat is what slides arrive as: tiff, dicom, same (dicom only from dicom) or bundle.
	SlideFormat string `ssh:"SlideFormat" default:"tiff"`
	// Confirm, if set, decides whether to accept the top-level names offered.
	// They come from the peer, and may hold any bytes.
	Confirm func(names []string) bool `ssh:"-"`
	// ConfirmOffer, if set, takes the place of Confirm, and also learns the size.
	ConfirmOffer func(Offer) bool `ssh:"-"`
	// From, as [USER@]HOST:PATH on one host, starts the sender through ssh. That gets
	// the options in Far, and this end's Timeout and Transport.
	From []string     `ssh:"-"`
	Far  *SendOptions `ssh:"-"`
}

// Rules returns the options that select entries.
func Rules(o *SendOptions) filter.Rules {
	return filter.Rules{Exclude: o.Exclude, Include: o.Include, Files: o.Files}
}

// Choice returns the clean form of a typed choice whose default is auto.
func Choice(typed string) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(typed)), "auto")
}
