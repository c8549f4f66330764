package transfer

import (
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer/internal/bench"
	"github.com/warp/warp/transfer/internal/session"
)

// The options. Follow an alias for the fields, which are named as the command's flags are.
type (
	// Options are what both ends have in common, the callbacks among them.
	Options = session.Options
	// SendOptions configure Send and Bench.
	SendOptions = session.SendOptions
	// ReceiveOptions configure Receive.
	ReceiveOptions = session.ReceiveOptions
	// SyncOptions configure Sync.
	SyncOptions = session.SyncOptions
	// SlideSettings say how slides are coded. Start from DefaultSlideSettings.
	SlideSettings = slide.Settings
)

// What a transfer reports.
type (
	// Ready is what the other end needs.
	Ready = session.Ready
	// Progress is the state of a transfer.
	Progress = session.Progress
	// File is the outcome for one entry.
	File = session.File
	// A Link is a symbolic link that has arrived.
	Link = session.Link
	// An Offer is what a sender asks the receiver to accept.
	Offer = session.Offer
	// Slide is a slide that has arrived, with its size and loss.
	Slide = session.Slide
	// A PeerResult is how one of several receivers has done.
	PeerResult = session.PeerResult
	// A Summary describes a finished transfer.
	Summary = session.Summary
	// A Benchmark has the measured rates and the forecast.
	Benchmark = bench.Findings
	// A BenchmarkRate is the speed of one stage on its own.
	BenchmarkRate = bench.Rate
)

// DefaultSlideSettings returns those of the command's --slide.
func DefaultSlideSettings() SlideSettings { return slide.DefaultSettings() }
