package protocol

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
)

const messageHeaderSize = 4

// messageTypes lists the messages by their number on the wire. New ones go last.
var messageTypes = []reflect.Type{
	reflect.TypeFor[Heartbeat](),
	reflect.TypeFor[Fail](),
	reflect.TypeFor[Hello](),
	reflect.TypeFor[Lanes](),
	reflect.TypeFor[Manifest](),
	reflect.TypeFor[Accept](),
	reflect.TypeFor[Offer](),
	reflect.TypeFor[Omit](),
	reflect.TypeFor[Answer](),
	reflect.TypeFor[Check](),
	reflect.TypeFor[Checked](),
	reflect.TypeFor[End](),
	reflect.TypeFor[Abandon](),
	reflect.TypeFor[Result](),
	reflect.TypeFor[Ack](),
	reflect.TypeFor[Total](),
	reflect.TypeFor[Finish](),
	reflect.TypeFor[Done](),
	reflect.TypeFor[Bye](),
	reflect.TypeFor[HostRates](),
	reflect.TypeFor[Throughput](),
	reflect.TypeFor[Trial](),
	reflect.TypeFor[Forecast](),
	reflect.TypeFor[Rebuilt](),
	reflect.TypeFor[Listing](),
	reflect.TypeFor[Compared](),
	reflect.TypeFor[Deleted](),
	reflect.TypeFor[Sign](),
	reflect.TypeFor[Signatures](),
	reflect.TypeFor[Identify](),
	reflect.TypeFor[Fingerprint](),
	reflect.TypeFor[Invite](),
	reflect.TypeFor[Join](),
	reflect.TypeFor[Welcome](),
	reflect.TypeFor[Share](),
	reflect.TypeFor[Written](),
	reflect.TypeFor[Fetch](),
	reflect.TypeFor[Fetched](),
	reflect.TypeFor[Drop](),
	reflect.TypeFor[Base](),
	reflect.TypeFor[CheckBase](),
	reflect.TypeFor[CheckedBase](),
	reflect.TypeFor[Resend](),
	reflect.TypeFor[Estimate](),
	reflect.TypeFor[Uncoded](),
	reflect.TypeFor[Direct](),
	reflect.TypeFor[Notice](),
}

// AppendMessage appends m, with its header, to dst.
func AppendMessage(dst []byte, m Message) []byte {
	w := wire{data: append(dst, 0, 0, 0, 0)}
	m.fields(&w)
	kind := slices.Index(messageTypes, reflect.TypeOf(m).Elem())
	size := len(w.data) - len(dst) - messageHeaderSize
	binary.LittleEndian.PutUint32(w.data[len(dst):], uint32(kind<<24|size))
	return w.data
}

// ReadMessage reads one message and nothing past it. Its error is either r's
// or wraps ErrMalformed.
func ReadMessage(r io.Reader) (Message, error) {
	var header [messageHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	kind, size := int(header[3]), binary.LittleEndian.Uint32(header[:])&0xffffff
	if kind >= len(messageTypes) {
		return nil, fmt.Errorf("%w: unknown message type %d", ErrMalformed, kind)
	}
	if size > MaxMessageSize {
		return nil, fmt.Errorf("%w: message of %d bytes exceeds the limit of %d", ErrMalformed, size, MaxMessageSize)
	}
	w := wire{data: make([]byte, size), decoding: true}
	if _, err := io.ReadFull(r, w.data); err != nil {
		return nil, err
	}
	m := reflect.New(messageTypes[kind]).Interface().(Message)
	// Bytes after the known fields belong to later versions.
	if m.fields(&w); w.err != nil {
		return nil, fmt.Errorf("%w: %s message: %w", ErrMalformed, messageTypes[kind].Name(), w.err)
	}
	return m, nil
}

// A wire encodes or decodes, so that a message states its fields and their
// limits once. After an error every field decodes as zero.
type wire struct {
	data     []byte
	decoding bool
	err      error
}

func (w *wire) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
	w.data = nil
}

func (w *wire) take(n int) []byte {
	if n > len(w.data) {
		w.fail("cut short")
		return make([]byte, n)
	}
	taken := w.data[:n]
	w.data = w.data[n:]
	return taken
}

// optional reports whether the fields that follow, which a feature has added at the end of a
// message, are there. The encoder says so in present, and leaves them out for an older peer.
func (w *wire) optional(present bool) bool {
	if w.decoding {
		return len(w.data) > 0
	}
	return present
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

func number[T integer](w *wire, what string, value *T, limit T) {
	if !w.decoding {
		w.data = binary.AppendUvarint(w.data, uint64(*value))
		return
	}
	switch v, n := binary.Uvarint(w.data); {
	case n <= 0:
		w.fail("cut short")
	case v > uint64(limit):
		w.fail("%s %d exceeds the limit of %d", what, v, limit)
	default:
		*value, w.data = T(v), w.data[n:]
	}
}

func (w *wire) uint64(value *uint64) {
	number(w, "number", value, math.MaxUint64)
}

func (w *wire) flag(value *bool) {
	var bit uint8
	if *value {
		bit = 1
	}
	if number(w, "flag", &bit, 1); w.decoding {
		*value = bit == 1
	}
}

// text cuts what it encodes to limit, which only a long reason can exceed.
func (w *wire) text(what string, value *string, limit int) {
	size := min(len(*value), limit)
	if number(w, what+" length", &size, limit); w.decoding {
		*value = string(w.take(size))
	} else {
		w.data = append(w.data, (*value)[:size]...)
	}
}

func (w *wire) hash(value *Hash) {
	if w.decoding {
		copy(value[:], w.take(len(value)))
	} else {
		w.data = append(w.data, value[:]...)
	}
}

func list[T any](w *wire, what string, values *[]T, limit int, element func(*T)) {
	count := len(*values)
	if number(w, what+" count", &count, limit); w.decoding && count > 0 {
		*values = make([]T, count)
	}
	for i := 0; i < count && w.err == nil; i++ {
		element(&(*values)[i])
	}
}
