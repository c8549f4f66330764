package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/receive"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

const (
	maxTrials = 2
	pilotTime = 600 * time.Millisecond // of the first trial, which sizes the second
	trialTime = 5 * time.Second
	// entryTime is roughly what a file costs besides its content. It only evens out the sample.
	entryTime = 50 * time.Microsecond
	// A transfer loses at most this many round trips to starting and ending.
	startupTrips = 20
)

// A trialRun is how the transfer of a sample went.
type trialRun struct {
	share      float64 // of the job
	took       time.Duration
	pairing    time.Duration
	wire       int64
	bottleneck protocol.Bottleneck
}

func (b *bencher) sendTrials(ctx context.Context) error {
	speed := b.slowestStage()
	perEntry := 64 + int64(speed*entryTime.Seconds())
	job := float64(b.census.Weight(perEntry))
	sample := func(weight, phase float64) source.Sample {
		return b.census.Sample(int64(min(max(weight, 1), float64(b.found.Peer.Room))), perEntry, phase)
	}
	b.end.Engine.Expect(b.census.Bytes)
	pilot, err := b.sendTrial(ctx, sample(speed*pilotTime.Seconds(), 0.5), trialTime)
	if err != nil {
		return err
	}
	last := pilot
	left := benchTime - time.Since(b.start)
	if aim := min(trialTime, left*2/3); pilot.share < 1 && aim > pilot.took {
		// The pilot's round trips will not grow with the sample.
		moving := max(pilot.took-startupTrips/2*b.found.RTT, pilot.took/2)
		if last, err = b.sendTrial(ctx, sample(job*pilot.share*aim.Seconds()/moving.Seconds(), 0), left); err != nil {
			return err
		}
	}
	if last.share == 0 {
		return errors.New("the link is too slow to time a transfer on it")
	}
	f := &b.found.Forecast
	f.Files, f.Bytes, f.Partial = b.census.Files, b.census.Bytes, b.census.Partial
	f.Time, f.WireBytes, f.Bottleneck = extrapolate(pilot, last, f.RTT), int64(float64(last.wire)/last.share), last.bottleneck
	s, err := b.end.Next(ctx, rejoinTime)
	if err == nil {
		leave(s, f)
	}
	return err
}

// slowestStage is a first guess at the rate of a transfer.
func (b *bencher) slowestStage() float64 {
	f := &b.found
	rates := []int64{f.LinkRate(), f.Host.CPUSeal, f.Peer.CPUOpen, f.Peer.Write}
	for _, rate := range []int64{f.Host.Read, b.options.Limit} {
		if rate > 0 {
			rates = append(rates, rate)
		}
	}
	return float64(slices.Min(rates))
}

// extrapolate returns the time of the whole job. The line through two trials
// tells how much of their time does not grow with the size.
func extrapolate(pilot, last trialRun, rtt time.Duration) time.Duration {
	var fixed float64
	if last.share > pilot.share {
		slope := float64(last.took-pilot.took) / (last.share - pilot.share)
		fixed = min(max(float64(last.took)-slope*last.share, 0), float64(startupTrips*rtt), float64(last.took)/2)
	}
	return last.pairing + time.Duration(fixed+(float64(last.took)-fixed)/last.share)
}

// sendTrial cuts a trial short at limit, and then counts what has arrived.
func (b *bencher) sendTrial(ctx context.Context, sample source.Sample, limit time.Duration) (t trialRun, err error) {
	start, wire := time.Now(), b.end.Report.Wire.Total()
	s, err := b.end.Next(ctx, rejoinTime)
	if err != nil {
		return t, err
	}
	t = trialRun{share: sample.Share, pairing: time.Since(start)}
	s.Link.Send(&protocol.Trial{Total: b.census.Bytes})
	overrun := time.AfterFunc(limit-t.pairing, s.Link.Close)
	job := send.Job{Options: b.options, Tree: sample.Tree, Codec: b.codec, Base: b.base}
	t.bottleneck, err = job.Run(s)
	t.took, t.wire = time.Since(start)-t.pairing, b.end.Report.Wire.Total()-wire
	if cutShort := !overrun.Stop(); cutShort && errors.Is(err, link.ErrLost) {
		t.share *= float64(s.Counts.Done.Load()+s.Counts.Files.Load()) / float64(sample.Bytes+sample.Files)
		if t.bottleneck = s.Load.Bottleneck(t.took, &protocol.Done{}); s.Counts.Syncing.Load() {
			t.bottleneck = protocol.ReceiverDisk
		}
		return t, nil
	}
	return t, err
}

func (b *bencher) receiveTrials(ctx context.Context) error {
	for n := 0; ; n++ {
		s, err := b.end.Next(ctx, rejoinTime)
		if err != nil {
			return err
		}
		m, err := expect[protocol.Message](s)
		if announced, ok := m.(*protocol.Trial); ok && n < maxTrials {
			if n == 0 {
				b.end.Engine.Expect(announced.Total)
			}
			job := receive.Job{Options: &session.ReceiveOptions{Base: b.options.Base}, Out: filepath.Join(b.scratch, strconv.Itoa(n)), BaseDir: filepath.Dir(b.scratch)}
			if err := job.Run(s); err != nil && !errors.Is(err, link.ErrLost) {
				return fmt.Errorf("in a trial transfer: %w", err)
			}
			continue
		}
		s.Link.Close()
		if forecast, ok := m.(*protocol.Forecast); ok {
			b.found.Forecast = *forecast
		} else if err == nil {
			err = failure.Violation("%T out of turn", m)
		}
		return err
	}
}
