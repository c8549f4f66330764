package autocodec

import (
	"testing"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
)

// The clock here is simulated.
func TestJPEGIsPackedWhereThatIsFaster(t *testing.T) {
	const coreRate, packedShare, frames = 20e6, 0.78, 30_000
	for _, cores := range []int{2, 16} {
		var receipts lanes.Receipts
		s := NewJPEGSwitch(0, false, func() lanes.Receipts { return receipts })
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
	for _, c := range []struct {
		rtt         time.Duration
		limited     bool
		link        float64
		least, most int // of 100 frames that are packed
	}{
		{0, false, 2e9, 1, 1}, {0, false, 90e6, 1, 1},
		{0, false, 10e6, 94, 99}, {0, true, 10e6, 100, 100}, {20 * time.Millisecond, false, 10e6, 100, 100},
	} {
		s := NewJPEGSwitch(c.rtt, c.limited, func() lanes.Receipts { return lanes.Receipts{} })
		s.cores = 2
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
		s := NewJPEGSwitch(0, false, func() lanes.Receipts { return lanes.Receipts{} })
		s.cores = 4
		now, packed := time.Unix(1, 0), min(link/packedShare, gpuRate)
		var start time.Time
		for i := range frames {
			frame, rate := Sealed{On: s.On(), OnGPU: i >= joinsAt, Length: protocol.ChunkSize}, link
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

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
