// Package bench measures the stages of a transfer, and predicts how long it takes.
//
// Both ends take these steps:
//
//  1. measureHost times this host's disk and engines, once the files are counted.
//  2. measureLink swaps the results, decides who sends, and times the link.
//  3. sendTrials and receiveTrials time the real sender and receiver on a sample of the job.
//  4. The sender shares its forecast.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/base"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

const (
	censusTime = 2500 * time.Millisecond
	// The last trial ends by this time after the start, which leaves some for tidying up.
	benchTime = 16 * time.Second
	// rejoinTime is how long an end waits for the other between two links.
	rejoinTime = 10 * time.Second
)

// Run measures a transfer of paths, or of generated weights, into the directory out.
// With a nil peer, both ends run here.
func Run(ctx context.Context, paths []string, out string, options session.SendOptions, peer session.Meet) (_ *Findings, err error) {
	if options.Deidentify {
		return nil, failure.Usagef("a benchmark sends its sample as it is, and cannot de-identify it")
	}
	b := &bencher{options: &options, meet: peer, start: time.Now()}
	b.found.Alone = peer == nil
	if slices.Contains(paths, source.StreamPath) {
		return nil, failure.Usagef("a stream can be read only once: name a file with such data")
	}
	if b.codec, err = send.CheckOptions(&options); err != nil {
		return nil, err
	}
	if len(paths) > 0 {
		if b.census, err = takeCensus(ctx, paths, &options); err != nil {
			return nil, err
		}
		if b.base, err = send.OpenBase(options.Base); err != nil {
			return nil, err
		}
	}
	out = cmp.Or(out, ".")
	if b.scratch, err = os.MkdirTemp(out, ".warp-bench-"); err != nil {
		return nil, unwritable(out, err)
	}
	if b.found.Alone {
		err = b.runAlone(ctx)
	} else {
		err = b.run(ctx, func() { b.end.Report.Phase("waiting") })
	}
	if err = cmp.Or(err, removeTree(b.scratch)); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &b.found, nil
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot write in %q: %w; name a directory on the disk to measure, with --out or in --to", dir, failure.Cause(err))
}

func takeCensus(ctx context.Context, paths []string, options *session.SendOptions) (*source.Census, error) {
	job, err := send.NewJob(paths, options)
	if err != nil {
		return nil, err
	}
	counting, cancel := context.WithTimeout(ctx, censusTime)
	defer cancel()
	census := job.Tree.Census(counting)
	if census.Files == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("found no file to sample; check the paths and --exclude"))
	}
	return census, nil
}

// A bencher is one end of a benchmark.
type bencher struct {
	end     *session.Endpoint
	meet    session.Meet
	options *session.SendOptions
	codec   *protocol.Codec
	scratch string
	start   time.Time // moved on by the wait for the peer
	census  *source.Census
	base    *base.Base
	found   Findings
}

// run calls prepared when this end is about to wait for the other.
func (b *bencher) run(ctx context.Context, prepared func()) (err error) {
	if b.end, err = session.Open(&b.options.Options, protocol.Bench, b.meet); err != nil {
		return err
	}
	defer b.end.Close()
	if b.found.Host == (protocol.HostRates{}) {
		b.end.Report.Phase("host")
		if err := b.measureHost(ctx); err != nil {
			return err
		}
	}
	if b.found.Host.GPUSeal == 0 { // and so the trials need not say that they found none
		cpu, err := accel.Start(accel.Options{Mode: accel.CPU})
		if err != nil {
			return err
		}
		b.end.Engine.Close()
		b.end.Engine = cpu
	}
	prepared()
	before := time.Now()
	s, err := b.end.Next(ctx, b.end.Timeout())
	if err != nil {
		return err
	}
	b.start = b.start.Add(time.Since(before))
	if err := b.measureLink(s); err != nil {
		return err
	}
	b.end.Report.Phase("trial")
	if b.found.Sends {
		return b.sendTrials(ctx)
	}
	return b.receiveTrials(ctx)
}

// runAlone runs the peer too, on loopback.
func (b *bencher) runAlone(ctx context.Context) error {
	options := *b.options
	options.Ready, options.Paired, options.Progress, options.File, options.Notice = nil, nil, nil, nil, nil
	peer := &bencher{options: &options, meet: meet.ByCode, scratch: b.scratch}
	b.meet, b.options.Code, b.options.Listen = meet.ByCode, "", "127.0.0.1:0"
	b.options.Ready = func(ready session.Ready) { peer.options.Code, peer.options.Connect = ready.Code, ready.Addresses[0] }
	ends, ctx := errgroup.WithContext(ctx)
	ends.Go(func() error {
		return b.run(ctx, func() {
			peer.found.Host = b.found.Host
			ends.Go(func() error { return peer.run(ctx, func() {}) })
		})
	})
	err := ends.Wait()
	b.found.Path = "loopback"
	return err
}

// removeTree also removes what a trial has put in directories without write permission.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // whatever stays in the way fails below
		}
		return nil
	})
	return os.RemoveAll(root)
}
