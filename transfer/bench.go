package transfer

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
	"github.com/warp/warp/internal/bench"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

// A benchmark's flow, at both ends:
//
//  1. Count the files, and measure this host's disk and engines (bench_host.go).
//  2. Swap the results, settle who sends, and measure the link (bench_link.go).
//  3. Time the real sender and receiver on a scale model of the job (bench_trial.go).
//  4. Share the forecast.

const (
	censusTime = 2500 * time.Millisecond
	// The last trial ends by this time after the start, which leaves some for tidying up.
	benchTime = 16 * time.Second
	// rejoinTime is how long an end waits for the other between two links.
	rejoinTime = 10 * time.Second
)

// Bench measures a transfer of paths, or of generated weights, into the directory out.
// If the options say where a peer is, that gets a sample of the data, and deletes it.
// Otherwise both ends run here. Progress has only a phase: host, waiting, link or trial.
func Bench(ctx context.Context, paths []string, out string, options SendOptions) (_ *bench.Findings, err error) {
	if options.To != "" {
		if err := options.reachBySSH([]string{options.To}, protocol.Bench, options.Far); err != nil {
			return nil, err
		}
	}
	b := &bencher{options: &options, start: time.Now()}
	b.found.Alone = options.Listen+options.Connect+options.Relay == "" && options.meetBy == nil
	if slices.Contains(paths, source.StreamPath) {
		return nil, usagef("a stream can be read only once: name a file with such data")
	}
	if b.codec, err = options.check(paths); err != nil {
		return nil, err
	}
	if len(paths) > 0 {
		if b.census, err = takeCensus(ctx, paths, &options); err != nil {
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
		err = b.run(ctx, func() { b.enter("waiting") })
	}
	if err = cmp.Or(err, removeTree(b.scratch)); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &b.found, nil
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot write in %q: %w; name a directory on the disk to measure, with --out or in --to", dir, cause(err))
}

func takeCensus(ctx context.Context, paths []string, options *SendOptions) (*source.Census, error) {
	tree, err := source.New(paths, "", options.Exclude, options.FollowLinks)
	if err != nil {
		return nil, usageError{err}
	}
	if err := tree.Exists(); err != nil {
		return nil, err
	}
	counting, cancel := context.WithTimeout(ctx, censusTime)
	defer cancel()
	census := tree.Census(counting)
	if census.Files == 0 {
		return nil, cmp.Or(ctx.Err(), errors.New("found no file to sample; check the paths and --exclude"))
	}
	return census, nil
}

// A bencher is one end of a benchmark.
type bencher struct {
	*endpoint
	options *SendOptions
	codec   *protocol.Codec
	scratch string
	start   time.Time // moved on by the wait for the peer
	census  *source.Census
	found   bench.Findings
}

// run calls prepared when this end is about to wait for the other.
func (b *bencher) run(ctx context.Context, prepared func()) (err error) {
	if b.endpoint, err = openEndpoint(&b.options.Options, protocol.Bench); err != nil {
		return err
	}
	defer func() { b.engine.Close() }()
	defer b.meeting.Close()
	if b.found.Host == (protocol.Survey{}) {
		b.enter("host")
		if err := b.measureHost(ctx); err != nil {
			return err
		}
	}
	if b.found.Host.GPUSeal == 0 { // and so the trials need not say that they found none
		b.engine.Close()
		if b.engine, err = accel.Start(accel.Options{Mode: accel.CPU}); err != nil {
			return err
		}
	}
	prepared()
	before := time.Now()
	s, err := b.nextSession(ctx, b.timeout())
	if err != nil {
		return err
	}
	b.start = b.start.Add(time.Since(before))
	if err := b.survey(s); err != nil {
		return err
	}
	b.enter("trial")
	if b.found.Sends {
		return b.sendTrials(ctx)
	}
	return b.receiveTrials(ctx)
}

// runAlone plays the peer too, on loopback.
func (b *bencher) runAlone(ctx context.Context) error {
	options := *b.options
	options.Events = Events{}
	peer := &bencher{options: &options, scratch: b.scratch}
	b.options.Code, b.options.Listen = "", "127.0.0.1:0"
	b.options.Events.Ready = func(ready Ready) { peer.options.Code, peer.options.Connect = ready.Code, ready.Addresses[0] }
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

func (b *bencher) enter(phase string) {
	emit(b.report, b.Events.Progress, Progress{Phase: phase})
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
