// Package warp sends files, directory trees and streams from one host to
// another, encrypted, verified and resumably. One end calls Send and the other
// Receive, with the same code. Either may be the warp command instead.
package warp

import (
	"context"
	"io"
	"time"

	"github.com/warp/warp/transfer"
)

// Errors that errors.Is can tell apart. A context that ends gives its own error.
var (
	// ErrUsage reports options that cannot work.
	ErrUsage = transfer.ErrUsage
	// ErrWrongCode reports that the two ends hold different codes.
	ErrWrongCode = transfer.ErrWrongCode
	// ErrTimeout reports a peer that did not come, or did not come back.
	ErrTimeout = transfer.ErrTimeout
	// ErrPeer reports that the other end stopped the transfer.
	ErrPeer = transfer.ErrPeer
	// ErrIncomplete reports that some entries were left out and the rest arrived.
	// Options.File has named each, and the Summary is valid.
	ErrIncomplete = transfer.ErrIncomplete
)

// Options are what both ends have in common. Text is read as the command's flags
// of the same names are, and an empty field takes the default.
type Options struct {
	// Code is the shared secret. Send makes one up if it is empty, and gives it to Ready.
	Code string
	// At most one of Listen, Connect and Relay says where the ends meet. With none,
	// Send listens, and Receive looks for it on the local network.
	Listen, Connect, Relay string
	RelayToken             string
	// Timeout is how long to wait for the peer to come, or to come back: 10 minutes by default.
	Timeout   time.Duration
	Engine    string // auto, cpu or gpu
	Devices   []int  // the GPUs to use
	Transport string // auto, quic or tcp

	// The callbacks run one at a time, and hold the transfer up while they do.

	// Ready tells how the peer can reach this end, before it is waited for.
	Ready func(Ready)
	// Progress comes about ten times a second.
	Progress func(Progress)
	// File comes for each file that has arrived, and each entry of any kind that
	// will not. After a lost connection, it comes for all of them again.
	File func(File)
	// Notice is something that the user may want to know, and no error.
	Notice func(message string)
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
}

// ReceiveOptions configure Receive.
type ReceiveOptions struct {
	Options
	// Stream, if set, takes the content of the one file offered, in place of a directory.
	Stream io.Writer
	// Overwrite lets a verified file replace one that differs.
	Overwrite bool
	// Confirm, if set, decides whether to accept the top-level names offered.
	// They come from the peer, and may hold any bytes.
	Confirm func(names []string) bool
}

// Send sends the files and directory trees at paths. It returns nil only when the
// other end has verified them all and put them on stable storage.
func Send(ctx context.Context, paths []string, options SendOptions) (Summary, error) {
	summary, err := transfer.Send(ctx, paths, transfer.SendOptions{
		Options: options.common(), Codec: options.Codec, Limit: options.Limit, Exclude: options.Exclude,
		FollowLinks: options.FollowLinks, Stream: options.Stream, StreamName: options.StreamName,
	})
	return Summary(summary), err
}

// Receive stores what the other end sends in the directory out, which it creates
// if need be. It returns nil only when all of it is verified and on stable storage.
func Receive(ctx context.Context, out string, options ReceiveOptions) (Summary, error) {
	summary, err := transfer.Receive(ctx, out, transfer.ReceiveOptions{
		Options: options.common(), Stream: options.Stream, Overwrite: options.Overwrite, Confirm: options.Confirm,
	})
	return Summary(summary), err
}

func (o *Options) common() transfer.Options {
	events := transfer.Events{Notice: o.Notice}
	if o.Ready != nil {
		events.Ready = func(ready transfer.Ready) { o.Ready(Ready(ready)) }
	}
	if o.Progress != nil {
		events.Progress = func(progress transfer.Progress) { o.Progress(Progress(progress)) }
	}
	if o.File != nil {
		events.File = func(file transfer.File) { o.File(File(file)) }
	}
	return transfer.Options{
		Code: o.Code, Listen: o.Listen, Connect: o.Connect, Relay: o.Relay, RelayToken: o.RelayToken,
		Timeout: o.Timeout, Engine: o.Engine, Devices: o.Devices, Transport: o.Transport, Events: events,
	}
}
