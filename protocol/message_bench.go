package protocol

import (
	"math"
	"time"
)

// HostRates are what one end of a benchmark has measured of its own host. Rates are
// in bytes a second, and 0 where there was nothing to measure.
type HostRates struct {
	Rank uint64 // the end with the higher one sends
	Room int64  // the most bytes that a trial may store

	Read, Write      int64
	CPUSeal, CPUOpen int64
	GPUSeal, GPUOpen int64
}

func (m *HostRates) fields(w *wire) {
	w.uint64(&m.Rank)
	number(w, "room", &m.Room, math.MaxInt64)
	for _, rate := range []*int64{&m.Read, &m.Write, &m.CPUSeal, &m.CPUOpen, &m.GPUSeal, &m.GPUOpen} {
		number(w, "rate", rate, math.MaxInt64)
	}
}

// Throughput tells how many bytes a second the lanes of one transport brought.
type Throughput struct {
	Rate int64
}

func (m *Throughput) fields(w *wire) { number(w, "rate", &m.Rate, math.MaxInt64) }

// Trial precedes a session that transfers a sample of a job of Total bytes.
type Trial struct {
	Total int64
}

func (m *Trial) fields(w *wire) { number(w, "total", &m.Total, math.MaxInt64) }

// LossScale is the count of packets that a loss is given for.
const LossScale = 1_000_000

// Forecast ends a benchmark with what the whole job would take.
type Forecast struct {
	Files, Bytes, WireBytes int64
	Partial                 bool // the job has more than was counted
	Generated               bool // the user named no data
	Time                    time.Duration
	Bottleneck              Bottleneck
	RTT                     time.Duration
	QUICLoss, TCPLoss       int
}

func (m *Forecast) fields(w *wire) {
	number(w, "file count", &m.Files, math.MaxInt64)
	number(w, "total", &m.Bytes, math.MaxInt64)
	number(w, "wire total", &m.WireBytes, math.MaxInt64)
	w.flag(&m.Partial)
	w.flag(&m.Generated)
	number(w, "time", &m.Time, math.MaxInt64)
	number(w, "bottleneck", &m.Bottleneck, ReceiverDisk)
	number(w, "round trip", &m.RTT, math.MaxInt64)
	number(w, "loss", &m.QUICLoss, LossScale)
	number(w, "loss", &m.TCPLoss, LossScale)
}
