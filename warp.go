// Package warp sends files, directory trees and streams from one host to
// another, encrypted, verified and resumably. One end calls Send and the other
// Receive, with the same code, or one end starts the other through ssh. Either
// may be the warp command instead. The package transfer has the same names.
package warp

import (
	"context"

	"github.com/warp/warp/transfer"
)

// The options. Follow an alias for the fields, which are named as the command's flags are.
type (
	// Options are what both ends have in common, the callbacks among them.
	Options = transfer.Options
	// SendOptions configure Send and Bench.
	SendOptions = transfer.SendOptions
	// ReceiveOptions configure Receive.
	ReceiveOptions = transfer.ReceiveOptions
	// SyncOptions configure Sync.
	SyncOptions = transfer.SyncOptions
	// RelayOptions configure ServeRelay. Start from DefaultRelayOptions.
	RelayOptions = transfer.RelayOptions
	// SlideSettings say how slides are coded. Start from DefaultSlideSettings.
	SlideSettings = transfer.SlideSettings
)

// What a transfer reports.
type (
	// Ready is what the other end needs.
	Ready = transfer.Ready
	// Progress is the state of a transfer.
	Progress = transfer.Progress
	// File is the outcome for one entry.
	File = transfer.File
	// A Link is a symbolic link that has arrived.
	Link = transfer.Link
	// An Offer is what a sender asks the receiver to accept.
	Offer = transfer.Offer
	// Slide is a slide that has arrived, with its size and loss.
	Slide = transfer.Slide
	// A PeerResult is how one of several receivers has done.
	PeerResult = transfer.PeerResult
	// A Summary describes a finished transfer.
	Summary = transfer.Summary
	// A Benchmark has the measured rates and the forecast.
	Benchmark = transfer.Benchmark
	// A BenchmarkRate is the speed of one stage on its own.
	BenchmarkRate = transfer.BenchmarkRate
)

// Send sends the files and directory trees at paths. It returns nil only when the
// other end has verified them all and put them on stable storage.
func Send(ctx context.Context, paths []string, options SendOptions) (Summary, error) {
	return transfer.Send(ctx, paths, options)
}

// Receive stores what the other end sends in the directory out, which it creates
// if need be. It returns nil only when all of it is verified and on stable storage.
func Receive(ctx context.Context, out string, options ReceiveOptions) (Summary, error) {
	return transfer.Receive(ctx, out, options)
}

// Sync makes destination what source is, a file or a directory tree. Either may be on another host, as
// [USER@]HOST:PATH. It returns nil only when all that it has sent is verified and on stable storage.
func Sync(ctx context.Context, source, destination string, options SyncOptions) (Summary, error) {
	return transfer.Sync(ctx, source, destination, options)
}

// Bench measures a transfer of paths, or of generated weights, into the directory out.
// If the options name no peer, both ends run here.
func Bench(ctx context.Context, paths []string, out string, options SendOptions) (*Benchmark, error) {
	return transfer.Bench(ctx, paths, out, options)
}

// ServeRelay is the meeting point for hosts that cannot reach each other, until ctx ends.
func ServeRelay(ctx context.Context, options RelayOptions) error {
	return transfer.ServeRelay(ctx, options)
}

// DefaultRelayOptions returns those of the command.
func DefaultRelayOptions() RelayOptions { return transfer.DefaultRelayOptions() }

// DefaultSlideSettings returns those of the command's --slide.
func DefaultSlideSettings() SlideSettings { return transfer.DefaultSlideSettings() }
