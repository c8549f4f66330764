package accel

import (
	"bytes"
	"crypto/cipher"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// The conformance suite's harness. Every engine is checked against protocol.Coder in both
// directions. With -short, the suite is small enough to run under compute-sanitizer.

var (
	testKey     = protocol.Key{1, 2, 3, 31: 0xff}
	blockCodecs = []protocol.Codec{protocol.None, protocol.Huffman, protocol.RANS, protocol.LZ4}
	allCodecs   = append(slices.Clone(blockCodecs), protocol.Zstd)
)

type engine struct {
	*Pipeline
	t      *testing.T
	sealer *Sealer
}

func startEngine(t *testing.T, options Options) engine {
	if options.Mode == GPU {
		gputest.Require(t)
	}
	p, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return engine{p, t, NewSealer(testKey)}
}

func eachEngine(t *testing.T, test func(t *testing.T, e engine)) {
	for _, mode := range []Mode{CPU, GPU} {
		t.Run(mode.String(), func(t *testing.T) { test(t, startEngine(t, Options{Mode: mode})) })
	}
}

// each runs count cases through Go, so that a GPU meets them in mixed batches.
func (e engine) each(count int, test func(i int) error) {
	var running sync.WaitGroup
	for i := range count {
		running.Add(1)
		if err := e.Go(e.t.Context(), func() {
			defer running.Done()
			if err := test(i); err != nil {
				e.t.Error(err)
			}
		}); err != nil {
			e.t.Fatal(err)
		}
	}
	running.Wait()
}

// inBuffers runs call on a copy of f in the pipeline's buffers, and copies the result out.
func (e engine) inBuffers(f protocol.Frame, call func(*protocol.Frame) error) (protocol.Frame, error) {
	for _, field := range []*[]byte{&f.Content, &f.Sealed, &f.Base} {
		if field == &f.Base && f.Base == nil {
			continue
		}
		buffer, err := e.Buffer(e.t.Context())
		if err != nil {
			return f, err
		}
		defer e.Release(buffer)
		*field = append(buffer[:0], *field...)
	}
	f.Pieces = slices.Clone(f.Pieces)
	err := call(&f)
	f.Content, f.Sealed, f.Base = bytes.Clone(f.Content), bytes.Clone(f.Sealed), bytes.Clone(f.Base)
	return f, err
}

func (e engine) checkPlace(onGPU, cpuOnly bool) {
	if want := e.options.Mode == GPU && !cpuOnly; onGPU != want && e.options.Mode != Auto {
		e.t.Errorf("onGPU is %v, want %v", onGPU, want)
	}
}

func (e engine) seal(f protocol.Frame) (protocol.Frame, error) {
	return e.inBuffers(f, func(f *protocol.Frame) error {
		onGPU, err := e.Seal(e.sealer, f)
		if err == nil {
			e.checkPlace(onGPU, !f.Codec.OnGPU())
		}
		return err
	})
}

func (e engine) open(sealed []byte) (protocol.Frame, error) {
	return e.inBuffers(protocol.Frame{Sealed: sealed}, func(f *protocol.Frame) error {
		onGPU, err := e.Open(&testKey, f)
		if err == nil {
			preview, _ := protocol.Peek(&testKey, sealed)
			e.checkPlace(onGPU, !preview.Codec.OnGPU())
		}
		return err
	})
}

var coders = sync.Pool{New: func() any { return new(protocol.Coder) }}

func referenceSeal(f protocol.Frame) protocol.Frame {
	coder := coders.Get().(*protocol.Coder)
	defer coders.Put(coder)
	f.Pieces, f.Sealed = slices.Clone(f.Pieces), nil
	coder.Seal(&testKey, &f)
	return f
}

func referenceOpen(sealed []byte) (protocol.Frame, error) {
	coder := coders.Get().(*protocol.Coder)
	defer coders.Put(coder)
	f := protocol.Frame{Sealed: bytes.Clone(sealed)}
	err := coder.Open(&testKey, &f)
	return f, err
}

// roundTrip has the engine and the reference open what either sealed, and returns the
// engine's frame.
func (e engine) roundTrip(f protocol.Frame) (protocol.Frame, error) {
	sealed, err := e.seal(f)
	if err != nil {
		return f, fmt.Errorf("%s: %w", describe(f), err)
	}
	f.Number = sealed.Number
	want := referenceSeal(f)
	if err := same(sealed, want); err != nil {
		return f, fmt.Errorf("%s: after sealing: %w", describe(f), err)
	}
	for name, way := range map[string]func() (protocol.Frame, error){
		"engine to reference": func() (protocol.Frame, error) { return referenceOpen(sealed.Sealed) },
		"engine to engine":    func() (protocol.Frame, error) { return e.open(sealed.Sealed) },
		"reference to engine": func() (protocol.Frame, error) { return e.open(want.Sealed) },
	} {
		got, err := way()
		if err == nil {
			err = same(got, want)
		}
		if err != nil {
			return f, fmt.Errorf("%s: %s: %w", describe(f), name, err)
		}
	}
	return sealed, nil
}

func (e engine) roundTrips(frames []protocol.Frame) {
	e.each(len(frames), func(i int) error {
		_, err := e.roundTrip(frames[i])
		return err
	})
}

func describe(f protocol.Frame) string {
	return fmt.Sprintf("%v, %d bytes in %d pieces, starting %x", f.Codec, len(f.Content), len(f.Pieces), f.Content[:min(8, len(f.Content))])
}

func same(got, want protocol.Frame) error {
	switch {
	case got.Number != want.Number:
		return fmt.Errorf("number is %d, want %d", got.Number, want.Number)
	case !bytes.Equal(got.Content, want.Content):
		return fmt.Errorf("the content of %d bytes differs", len(got.Content))
	case !slices.Equal(got.Pieces, want.Pieces):
		return fmt.Errorf("the %d pieces or their hashes differ", len(got.Pieces))
	}
	return nil
}

func cipherFor(header []byte) (cipher.AEAD, []byte) {
	aead, err := chacha20poly1305.New(testKey[:])
	if err != nil {
		panic(err)
	}
	return aead, append(make([]byte, 4), header[8:16]...)
}

// decipher and encipher are x/crypto's view of a frame.
func decipher(sealed []byte) []byte {
	aead, nonce := cipherFor(sealed)
	plaintext, err := aead.Open(nil, nonce, sealed[16:], sealed[:16])
	if err != nil {
		panic(err)
	}
	return plaintext
}

func encipher(plaintext []byte, number uint64) []byte {
	header := binary.LittleEndian.AppendUint64(nil, uint64(len(plaintext)+32))
	header = binary.LittleEndian.AppendUint64(header, number)
	aead, nonce := cipherFor(header)
	return aead.Seal(bytes.Clone(header), nonce, plaintext, header)
}

func whole(codec protocol.Codec, content []byte) protocol.Frame {
	return protocol.Frame{Codec: codec, Content: content, Pieces: []protocol.Piece{{Entry: 7, Length: len(content), Whole: true}}}
}

func generate(fill func([]byte, uint64), size int) []byte {
	data := make([]byte, size)
	fill(data, uint64(size))
	return data
}

func pattern(at func(i int, r *rand.Rand) int) func([]byte, uint64) {
	return func(dst []byte, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		for i := range dst {
			dst[i] = byte(at(i, r))
		}
	}
}

// Between them, these reach every kind of block and plane, and the limits of both codes.
var kinds = []func([]byte, uint64){
	sample.Weights,
	sample.Text,
	sample.Random,
	pattern(func(int, *rand.Rand) int { return 0 }),
	pattern(func(i int, r *rand.Rand) int { return []int{r.Int(), 9, r.IntN(3), 60 + r.IntN(16)}[i%4] }),
	pattern(func(i int, r *rand.Rand) int { return i%2*100 + r.IntN(5+i%2*20) }),
	pattern(func(_ int, r *rand.Rand) int { return int(r.ExpFloat64() * 1.5) }), // wants codes over 11 bits
	pattern(func(i int, _ *rand.Rand) int { return i / 199 * (i % 199 / 198) }), // one symbol, and 255 rare ones
	pattern(func(i int, _ *rand.Rand) int { return i % (1 + i/3000) }),          // matches that overlap themselves
	pattern(func(i int, r *rand.Rand) int { return r.IntN(256 >> (i / 1024 % 8 / 7 * 7)) }),
}
