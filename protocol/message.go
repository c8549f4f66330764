package protocol

import (
	"math"
	"time"
)

// A Message travels on the control channel. This file holds those that concern
// a whole session; message_entry.go holds those about one entry.
type Message interface {
	fields(*wire)
}

// A Role is what an end has come to do.
type Role uint8

// The roles.
const (
	Sender Role = iota
	Receiver
	Bench
)

// A Transport is a kind of lane, or a set of such kinds.
type Transport uint8

// The transports. TCP stands for any plain byte stream.
const (
	QUIC Transport = 1 << iota
	TCP
)

func (t Transport) String() string {
	return [...]string{"no transport", "QUIC", "TCP", "QUIC and TCP"}[t&(QUIC|TCP)]
}

// Hello describes an end. Pairing authenticates it.
type Hello struct {
	Version    uint64   // the newest that the end speaks; the lower of the two applies
	Features   Features // those set by both ends apply
	Role       Role
	Transports Transport // what the end allows
	Lanes      int       // the count that its user asked for, or 0
}

func (m *Hello) fields(w *wire) {
	w.uint64(&m.Version)
	number(w, "features", &m.Features, math.MaxUint64)
	number(w, "role", &m.Role, math.MaxUint8)
	number(w, "transports", &m.Transports, math.MaxUint8)
	number(w, "lane count", &m.Lanes, MaxLanes)
}

// Heartbeat shows that an idle end is alive.
type Heartbeat struct{}

func (*Heartbeat) fields(*wire) {}

// Fail ends the transfer and says why.
type Fail struct {
	Reason string
	Kind   string // with FailKinds: what scripts know the error by, such as "no_space"
}

func (m *Fail) fields(w *wire) {
	w.text("reason", &m.Reason, MaxTextSize)
	if w.optional(m.Kind != "") {
		w.text("kind", &m.Kind, MaxTextSize)
	}
}

// Lanes asks the end that dials to keep Count lanes of one transport open.
type Lanes struct {
	Transport Transport
	Count     int
}

func (m *Lanes) fields(w *wire) {
	number(w, "transport", &m.Transport, TCP)
	number(w, "lane count", &m.Count, MaxLanes)
}

// Manifest opens a session with the top-level names that the sender will offer.
type Manifest struct {
	Names  []string
	DryRun bool // the sender's user asks that nothing be written
}

func (m *Manifest) fields(w *wire) {
	list(w, "name", &m.Names, MaxTopNames, w.name)
	if w.optional(m.DryRun) {
		w.flag(&m.DryRun)
	}
}

// Accept answers Manifest and grants a window.
type Accept struct {
	Window      int  // frames that may be unacknowledged
	DryRun      bool // nothing will be written, at the wish of either user
	Destination Place
}

func (m *Accept) fields(w *wire) {
	if number(w, "window", &m.Window, MaxWindow); m.Window == 0 {
		w.fail("empty window")
	}
	placed := m.Destination != Place{}
	if w.optional(m.DryRun || placed) {
		w.flag(&m.DryRun)
	}
	if w.optional(placed) {
		m.Destination.fields(w)
	}
}

// Ack says that a frame's content is written.
type Ack struct {
	Frame  uint64
	Wanted Cipher // with Ciphers: what the receiver now opens fastest
	HasGPU bool   // with Ciphers: the receiver now holds a GPU
}

func (m *Ack) fields(w *wire) {
	w.uint64(&m.Frame)
	if w.optional(m.Wanted != ChaCha || m.HasGPU) {
		number(w, "cipher", &m.Wanted, AES)
	}
	if w.optional(m.HasGPU) {
		w.flag(&m.HasGPU)
	}
}

// Total gives the size of the whole job, for progress alone.
type Total struct {
	Bytes int64
}

func (m *Total) fields(w *wire) { number(w, "total", &m.Bytes, math.MaxInt64) }

// Finish says that no offer follows.
type Finish struct{}

func (*Finish) fields(*wire) {}

// Done says that every entry has its Result and is on stable storage.
type Done struct {
	Engine, Disk time.Duration // how long each held the receiver up
}

func (m *Done) fields(w *wire) {
	number(w, "engine time", &m.Engine, math.MaxInt64)
	number(w, "disk time", &m.Disk, math.MaxInt64)
}

// A Bottleneck is the stage that held a transfer back most.
type Bottleneck uint8

// The stages.
const (
	Link Bottleneck = iota
	RateLimit
	SenderDisk
	SenderEngine
	ReceiverEngine
	ReceiverDisk
)

func (b Bottleneck) String() string {
	return [...]string{"link", "rate limit", "sender's disk", "sender's engine", "receiver's engine", "receiver's disk"}[b]
}

// Bye confirms Done.
type Bye struct {
	Bottleneck Bottleneck
}

func (m *Bye) fields(w *wire) { number(w, "bottleneck", &m.Bottleneck, ReceiverDisk) }

// Estimate asks the sender for the size of the job before it is accepted, and is also its answer.
type Estimate struct {
	Files, Bytes int64
	Exact        bool // or else they are lower bounds
}

func (m *Estimate) fields(w *wire) {
	number(w, "file count", &m.Files, math.MaxInt64)
	number(w, "size", &m.Bytes, math.MaxInt64)
	w.flag(&m.Exact)
}
