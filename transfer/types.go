package transfer

import (
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer/internal/bench"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/pairing"
	"github.com/warp/warp/transfer/internal/session"
)

// Errors that errors.Is can tell apart. A context that ends gives its own error.
var (
	// ErrUsage reports options or paths that cannot work.
	ErrUsage = failure.ErrUsage
	// ErrWrongCode reports that the two ends hold different codes.
	ErrWrongCode = pairing.ErrWrongCode
	// ErrTimeout reports a peer that did not come, or did not come back.
	ErrTimeout = failure.ErrTimeout
	// ErrPeer reports that the other end stopped the transfer.
	ErrPeer = failure.ErrPeer
	// ErrIncomplete reports that some entries were left out and the rest arrived.
	// Options.File has named each, and the Summary is valid.
	ErrIncomplete = failure.ErrIncomplete
)

// The options. Follow an alias for the fields, which are named as the command's flags are.
type (
	// Options are what both ends have in common, the callbacks among them.
	Options = session.Options
	// SendOptions configure Send and Bench.
	SendOptions = session.SendOptions
	// ReceiveOptions configure Receive.
	ReceiveOptions = session.ReceiveOptions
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
	// Slide is a slide that has arrived, with its size and loss.
	Slide = session.Slide
	// A Summary describes a finished transfer.
	Summary = session.Summary
	// A Benchmark has the measured rates and the forecast.
	Benchmark = bench.Findings
	// A BenchmarkRate is the speed of one stage on its own.
	BenchmarkRate = bench.Rate
)

// DefaultSlideSettings returns those of the command's --slide.
func DefaultSlideSettings() SlideSettings { return slide.DefaultSettings() }
