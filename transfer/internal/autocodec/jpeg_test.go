package autocodec

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
)

type fakeOutbox struct {
	receipts   lanes.Receipts
	put, acked int64
}

func (o *fakeOutbox) Receipts() lanes.Receipts   { return o.receipts }
func (o *fakeOutbox) Frames() (put, acked int64) { return o.put, o.acked }

// The clock here is simulated.
func TestJPEGIsPackedWhereThatIsFaster(t *testing.T) {
	const coreRate, packedShare, frames = 20e6, 0.78, 30_000
	for _, cores := range []int{2, 16} {
		var outbox fakeOutbox
		s, receipts := NewJPEGSwitch(0, 0, 0, &outbox), &outbox.receipts
		s.cores = cores
		now, sender := time.Unix(1, 0), coreRate*float64(cores)
		// One switch meets them in turn, as when a link changes during a transfer.
		for _, w := range []struct{ link, receiver float64 }{
			{sender / 10, sender}, {sender * 0.7, sender}, {sender * 1.5, sender}, {sender / 2, sender},
			{sender * 20, sender}, {sender / 10, sender}, {sender / 2, sender / 8}, {sender / 20, sender / 8},
		} {
			packed, start := min(w.link/packedShare, sender, w.receiver), now
			for range frames {
				frame, rate := Sealed{Length: protocol.ChunkSize}, w.link
				if frame.On = s.On(); frame.On {
					frame.Packed, frame.Time, rate = true, seconds(protocol.ChunkSize/coreRate), packed
				}
				if receipts.All++; frame.On && packed == w.receiver {
					receipts.Busy++
				}
				now = now.Add(seconds(protocol.ChunkSize / rate))
				s.Record(now, frame)
			}
			best := frames * protocol.ChunkSize / max(packed, w.link)
			if took := now.Sub(start).Seconds(); took > 1.05*best {
				t.Errorf("%d cores, %+v: took %.1f s, where the better choice takes %.1f s", cores, w, took, best)
			}
		}
	}
}

func TestFewFramesGoTheWrongWayAtTheStart(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, c := range []struct {
		rtt         time.Duration
		limit, size int64
		link        float64
		least, most int // of 100 frames that are packed
	}{
		{0, 0, 0, 2e9, 1, 1}, {0, 0, 0, 90e6, 1, 1},
		{0, 0, 0, 10e6, 94, 99}, {0, 10e6, 0, 10e6, 100, 100}, {20 * time.Millisecond, 0, 0, 10e6, 100, 100},
		{0, 0, largeJob, 2e9, 0, 0}, {0, 1e9, largeJob, 1e9, 0, 0}, {0, 10e6, largeJob, 10e6, 100, 100},
		{0, 0, largeJob, 10e6, 80, 99}, {0, 1e9, largeJob, 10e6, 80, 99},
	} {
		s := NewJPEGSwitch(c.rtt, c.limit, c.size, new(fakeOutbox))
		now, packed := time.Unix(1, 0), 0
		for range 100 {
			frame := Sealed{On: s.On(), Packed: s.On(), Length: protocol.ChunkSize}
			if frame.On {
				frame.Time, packed = 50*time.Millisecond, packed+1
			}
			now = now.Add(max(seconds(protocol.ChunkSize/c.link), frame.Time/2))
			s.Record(now, frame)
		}
		if packed < c.least || packed > c.most {
			t.Errorf("%+v: %d were packed", c, packed)
		}
	}
}

func TestAGPUPacksOnLinksThatTheCoresCannotFill(t *testing.T) {
	const coreRate, gpuRate, packedShare, frames, joinsAt, loadedAt = 14e6, 2e9, 0.78, 20_000, 50, 150
	for _, link := range []float64{125e6, 1.25e9, 2.5e9, 10e9} {
		s := NewJPEGSwitch(0, 0, 0, new(fakeOutbox))
		s.cores = 4
		now, packed := time.Unix(1, 0), min(link/packedShare, gpuRate)
		var start time.Time
		for i := range frames {
			frame, rate := Sealed{On: s.On(), OnGPU: i >= joinsAt, PeerOnGPU: i >= joinsAt, Length: protocol.ChunkSize}, link
			switch frame.Packed = frame.On; {
			case frame.On && i < loadedAt:
				frame.OnGPU, frame.Time, rate = false, seconds(protocol.ChunkSize/coreRate), 4*coreRate
			case frame.On && packed == gpuRate:
				frame.Time, rate = seconds(96*protocol.ChunkSize/gpuRate), packed
			case frame.On:
				frame.Time, rate = 15*time.Millisecond, packed
			}
			if now = now.Add(seconds(protocol.ChunkSize / rate)); i == loadedAt {
				start = now
			}
			s.Record(now, frame)
		}
		best := frames * protocol.ChunkSize / max(packed, link)
		if took := now.Sub(start).Seconds(); took > 1.05*best {
			t.Errorf("a link of %.0f MB/s took %.1f s, where the better choice takes %.1f s", link/1e6, took, best)
		}
	}
}

// The sender's GPU fills the window with frames that the receiver's cores take long to unpack.
func TestPackedFramesInFlightDoNotHideAFastLink(t *testing.T) {
	const receiverRate, window = 220e6, 200
	for _, c := range []struct {
		link         float64
		size, frames int64
		most         float64 // times what it takes without packing
	}{{2.5e9, 1 << 30, 1 << 10, 1.001}, {1.25e9, 0, 20_000, 1.15}, {500e6, 1 << 30, 20_000, 1.06}, {125e6, 1 << 30, 1 << 11, 0.8}} {
		var outbox fakeOutbox
		s := NewJPEGSwitch(0, 0, c.size, &outbox)
		s.cores = 16
		start := time.Unix(1, 0)
		now, last := start, start
		var acks []time.Time
		for ; outbox.put < c.frames; outbox.put++ {
			frame, rate := Sealed{On: s.On(), OnGPU: true, Length: protocol.ChunkSize}, c.link
			if frame.On {
				frame.Packed, frame.Time, rate = true, 15*time.Millisecond, min(c.link/0.76, receiverRate)
			}
			// A slower link has fewer frames in flight.
			if now = now.Add(seconds(protocol.ChunkSize / c.link / 2)); len(acks) >= min(window, int(c.link/4e6)) {
				now = slices.MaxFunc([]time.Time{now, acks[0]}, time.Time.Compare)
			}
			for ; len(acks) > 0 && !acks[0].After(now); acks = acks[1:] {
				outbox.acked++
			}
			if outbox.receipts.All++; rate == receiverRate {
				outbox.receipts.Busy++
			}
			last = last.Add(seconds(protocol.ChunkSize / rate))
			acks = append(acks, last)
			s.Record(now, frame)
		}
		if share := last.Sub(start).Seconds() / (float64(c.frames) * protocol.ChunkSize / c.link); share > c.most {
			t.Errorf("%+v: it took %.3f times as long", c, share)
		}
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
