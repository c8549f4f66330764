package lanes

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A bottleneck is a model of a link with a queue that drops what does not fit, in steps of one round trip.
type bottleneck struct {
	packets float64 // in flight on the full link, at baseRTT
	queue   float64 // as a share of that
	loss    float64 // at random
	spike   bool    // the third round trip takes twice as long, for no reason
	cubic   bool    // a CUBIC flow fills the link before the lanes start
}

const baseRTT = 100 * time.Millisecond

// A cubicFlow is the window of a TCP flow, which backs off for every loss.
type cubicFlow struct{ size, peak, age float64 }

func (f *cubicFlow) step(rtt time.Duration, lost bool) {
	if f.age += rtt.Seconds(); lost {
		f.peak, f.age = f.size, 0
	}
	t := f.age - math.Cbrt(f.peak*(1-cubicBackoff)/cubicScale)
	f.size = f.peak + cubicScale*t*t*t
}

// shares returns what the lanes and the flow carry in two minutes, as shares of the link's rate.
// The lanes themselves ignore loss, so only the window holds them back.
func (b bottleneck) shares() (lanes, flow float64) {
	random := rand.New(rand.NewPCG(1, 2))
	var w window
	var other cubicFlow
	if b.cubic {
		other = cubicFlow{b.packets, b.packets, 5}
	}
	var elapsed time.Duration
	for sent, lost := 40.0, 0.0; elapsed < 2*time.Minute; {
		if sent *= 2; w.size > 0 {
			sent = w.size
		}
		total := sent + other.size
		held := min(total, b.packets*(1+b.queue))
		rtt := scale(baseRTT, max(held/b.packets, 1))
		if b.spike && elapsed == 2*baseRTT {
			rtt *= 2
		}
		w.update(Stats{Sent: int64(sent), Lost: int64(lost), RTT: rtt}, rtt) // losses show a round trip late
		lost = math.Ceil(sent * (1 - held/total))
		for at := random.ExpFloat64(); at < sent*b.loss; at += random.ExpFloat64() {
			lost++
		}
		lanes, flow, elapsed = lanes+sent-lost, flow+other.size*held/total, elapsed+rtt
		if b.cubic {
			other.step(rtt, held < total && other.age > 3*rtt.Seconds())
		}
	}
	capacity := b.packets * elapsed.Seconds() / baseRTT.Seconds()
	return lanes / capacity, flow / capacity
}

func TestTheWindowFillsALossyLink(t *testing.T) {
	for _, packets := range []float64{200, 1700, 20000} {
		for _, queue := range []float64{0.25, 0.5, 2} {
			for _, loss := range []float64{0, 0.0001, 0.001, 0.01, 0.05} {
				b := bottleneck{packets: packets, queue: queue, loss: loss}
				if lanes, _ := b.shares(); lanes < 0.9*(1-loss) {
					t.Errorf("%+v: the lanes carry %.2f", b, lanes)
				}
			}
		}
	}
}

func TestTheWindowSharesWithCUBIC(t *testing.T) {
	for _, packets := range []float64{200, 1700, 20000} {
		for _, queue := range []float64{0.5, 1, 2} {
			b := bottleneck{packets: packets, queue: queue, cubic: true}
			if lanes, flow := b.shares(); lanes < 0.2 || flow < 0.4 {
				t.Errorf("%+v: the lanes carry %.2f and the flow %.2f", b, lanes, flow)
			}
		}
	}
}

func TestTheWindowRecoversFromASpikeAtTheStart(t *testing.T) {
	if lanes, _ := (bottleneck{packets: 20000, queue: 0.5, spike: true}).shares(); lanes < 0.9 {
		t.Errorf("the lanes carry %.2f", lanes)
	}
}

func TestThePacerHoldsAllLanesToOneWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer()
		if size := p.admit(testFrame); size != testFrame {
			t.Fatalf("%d bytes of a frame were admitted before any congestion", size)
		}
		const packetSize = 8948 // of a jumbo frame
		p.window.size = 1000
		p.update(Stats{Sent: 1, PacketSize: packetSize, RTT: baseRTT})
		var admitted atomic.Int64
		var lanes sync.WaitGroup
		for range 8 {
			lanes.Go(func() {
				for start := time.Now(); time.Since(start) < 50*baseRTT; {
					admitted.Add(int64(p.admit(testFrame)))
				}
			})
		}
		lanes.Wait()
		if windows := float64(admitted.Load()) / (1000 * packetSize); math.Abs(windows-50) > 0.5 {
			t.Errorf("%.1f windows in 50 round trips", windows)
		}
	})
}
