// Package transfer sends files, directory trees and streams from one host to another,
// encrypted, verified and resumably. One end calls Send and the other Receive, with the
// same code, or one end starts the other through ssh. Either may be the warp command.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/bench"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/receive"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/slides"
)

// Send sends the files and directory trees at paths. It returns nil only when the
// other end has verified them all and put them on stable storage.
func Send(ctx context.Context, paths []string, options SendOptions) (Summary, error) {
	places, err := expandPlaces(options.To, options.Hosts)
	switch {
	case err != nil:
		return Summary{}, err
	case places != nil || options.Receivers != 0 && options.Receivers != 1:
		return sendToFleet(ctx, paths, places, &options)
	case options.To != "":
		return sendTo(ctx, paths, options, meet.BySSH([]string{options.To}, protocol.Receiver, options.Far))
	}
	return sendTo(ctx, paths, options, meet.ByCode)
}

func sendTo(ctx context.Context, paths []string, options SendOptions, peer session.Meet) (Summary, error) {
	job, err := newSendJob(paths, &options)
	if err != nil {
		return Summary{}, err
	}
	job.SizeHint = job.Tree.Glance()
	return runSender(ctx, job, &options.Options, peer)
}

func newSendJob(paths []string, options *SendOptions) (*send.Job, error) {
	job, err := send.NewJob(paths, options)
	if err == nil {
		job.Slides, err = slides.NewSource(paths, job.Tree.Spellings, options)
	}
	return job, err
}

func runSender(ctx context.Context, job *send.Job, options *Options, peer session.Meet) (Summary, error) {
	end, err := session.Open(options, protocol.Sender, peer)
	if err != nil {
		return Summary{}, err
	}
	defer end.Close()
	end.Engine.Prepare(job.SizeHint)
	return end.Run(ctx, func(s *session.Session) error {
		_, err := job.Run(s)
		return err
	})
}

// Receive stores what the other end sends in the directory out, which it creates
// if need be. It returns nil only when all of it is verified and on stable storage.
func Receive(ctx context.Context, out string, options ReceiveOptions) (Summary, error) {
	if len(options.From) > 0 {
		return receiveFrom(ctx, out, options, meet.BySSH(options.From, protocol.Sender, options.Far))
	}
	return receiveFrom(ctx, out, options, meet.ByCode)
}

func receiveFrom(ctx context.Context, out string, options ReceiveOptions, peer session.Meet) (Summary, error) {
	if err := send.CheckLimit(options.Limit); err != nil {
		return Summary{}, err
	}
	sink, err := slides.NewSink(&options)
	if err != nil {
		return Summary{}, err
	}
	job := &receive.Job{Options: &options, Out: cmp.Or(out, "."), Slides: sink}
	if len(options.From) > 0 {
		job.CheckNames = func(names []string) error { return meet.CheckNames(names, options.From) }
	}
	if options.Atomic && options.Stream != nil {
		return Summary{}, failure.Usagef("--atomic needs a directory to store in, not standard output")
	}
	return runReceiver(ctx, job, &options.Options, peer)
}

func runReceiver(ctx context.Context, job *receive.Job, options *Options, peer session.Meet) (Summary, error) {
	end, err := session.Open(options, protocol.Receiver, peer)
	if err != nil {
		return Summary{}, err
	}
	defer end.Close()
	return end.Run(ctx, job.Run)
}

// Bench measures a transfer of paths, or of generated weights, into the directory out.
// If the options say where a peer is, that gets a sample of the data, and deletes it.
// Otherwise both ends run here. Progress has only a phase: host, waiting, link or trial.
func Bench(ctx context.Context, paths []string, out string, options SendOptions) (*Benchmark, error) {
	var peer session.Meet
	switch {
	case options.To != "":
		peer = meet.BySSH([]string{options.To}, protocol.Bench, options.Far)
	case options.Listen+options.Connect+options.Relay != "":
		peer = meet.ByCode
	}
	return bench.Run(ctx, paths, out, options, peer)
}

// ServeFarEnd is `warp far-end`, which To and From start through ssh, on its standard input
// and output. It tells the near end how the transfer went, and fails only if it cannot.
func ServeFarEnd(ctx context.Context, in io.Reader, out io.WriteCloser) error {
	return meet.ServeNearEnd(in, out, func(near *meet.NearEnd) (err error) {
		switch {
		case near.Asks("Sync"):
			err = serveSync(ctx, near)
		case near.Role == protocol.Sender:
			var options SendOptions
			if err = near.Configure(&options); err == nil {
				_, err = sendTo(ctx, near.Paths, options, near.Meet)
			}
		case near.Role == protocol.Receiver && len(near.Paths) == 1:
			var options ReceiveOptions
			if err = near.Configure(&options); err == nil {
				_, err = receiveFrom(ctx, near.Paths[0], options, near.Meet)
			}
		case near.Role == protocol.Bench && len(near.Paths) == 1:
			var options SendOptions
			if err = near.Configure(&options); err == nil {
				_, err = bench.Run(ctx, nil, near.Paths[0], options, near.Meet)
			}
		default:
			err = errors.New("warp there does not understand the request, and may need an update")
		}
		return err
	})
}
