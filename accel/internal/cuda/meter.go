package cuda

import (
	"cmp"
	"time"

	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/protocol"
)

// Stages are the rates of the stages on data that is already on the device, in bytes a
// second: of the sealed frames for the cipher, and of their content for the others.
type Stages struct {
	Hash, Encode, Encrypt, Decrypt, Decode float64
}

// Bus is the rates of bare copies to and from pinned memory, in bytes a second.
type Bus struct {
	Upload, Download float64
	BothWays         float64 // of each direction, while the other runs too
}

// A Meter times one GPU on a batch of full frames. It is for one goroutine at a time.
type Meter struct {
	*batch
	requests []*request
	memory   []byte // pinned; every frame's content, then every sealed frame
	period   time.Duration
	err      error
}

// NewMeter returns a meter for the given number of frames, which times each thing for
// about period.
func NewMeter(ordinal, frames int, period time.Duration) (m *Meter, err error) {
	g, err := openGPU(ordinal)
	if err != nil {
		return nil, err
	}
	m = &Meter{period: period}
	if m.batch, err = g.newBatch(frames); err == nil {
		m.memory, err = g.device.AllocHost(2 * frames * pool.BufferSize)
	}
	if err != nil {
		g.device.Close()
		return nil, err
	}
	return m, nil
}

// Close releases the GPU.
func (m *Meter) Close() {
	m.device.Close()
}

// FillChunk makes chunk number i of a sample that repeats without end.
func FillChunk(chunk, sample []byte, i int) {
	for from := i * len(chunk) % len(sample); len(chunk) > 0; from = 0 {
		chunk = chunk[copy(chunk, sample[from:]):]
	}
}

// load seals the sample, which leaves the device ready to repeat any stage of that.
func (m *Meter) load(sample []byte, codec protocol.Codec) (sealedShare float64) {
	m.requests = m.requests[:0]
	for i := range m.jobs {
		f := &protocol.Frame{
			Number:  uint64(i),
			Codec:   codec,
			Pieces:  []protocol.Piece{{Chunk: uint32(i), Length: protocol.ChunkSize}},
			Content: m.memory[i*pool.BufferSize:][:protocol.ChunkSize],
			Sealed:  m.memory[(len(m.jobs)+i)*pool.BufferSize:][:protocol.MaxFrameSize],
		}
		FillChunk(f.Content, sample, i)
		m.requests = append(m.requests, &request{key: new(protocol.Key), frame: f})
	}
	m.process(m.seal)
	for _, r := range m.requests {
		sealedShare += float64(len(r.frame.Sealed)) / float64(len(m.requests)*protocol.ChunkSize)
	}
	return sealedShare
}

func (m *Meter) process(direction func([]*request) error) {
	m.err = cmp.Or(m.err, direction(m.requests))
	for _, r := range m.requests {
		m.err = cmp.Or(m.err, r.err)
	}
}

// Stages times every stage on the sample, with the whole batch in each launch.
func (m *Meter) Stages(sample []byte, codec protocol.Codec) (s Stages, err error) {
	rate := func(stages ...stage) float64 { return m.stageRate(m.module, len(m.jobs), stages...) }
	sealedShare := m.load(sample, codec)
	s.Hash, s.Encode = rate(hash), rate(encode(codec)) // encode takes its own histograms here
	s.Encrypt = sealedShare * rate(encrypt)
	m.process(m.open)
	s.Decode = rate(decode)
	s.Decrypt = sealedShare * rate(decrypt) // last, since repeating it garbles the plaintext
	return s, m.err
}

// stageRate takes the batch count frames at a time, so that a small count does not
// find its frames in the cache.
func (m *Meter) stageRate(module *cudadriver.Module, count int, stages ...stage) float64 {
	return m.rate(len(m.jobs)*protocol.ChunkSize, func() {
		for first := 0; first < len(m.jobs); first += count {
			m.run(module, first, count, stages...)
		}
	}, m.stream)
}

// Bus times copies of the batch's size.
func (m *Meter) Bus() (Bus, error) {
	second, err := m.device.NewStream()
	if err != nil {
		return Bus{}, err
	}
	size := len(m.memory) / 2
	upload := func() { m.stream.Upload(m.frames, m.memory[:size]) }
	download := func() { second.Download(m.memory[size:], m.frames+cudadriver.Pointer(size)) }
	bus := Bus{
		Upload:   m.rate(size, upload, m.stream),
		Download: m.rate(size, download, second),
		BothWays: m.rate(size, func() { upload(); download() }, m.stream, second),
	}
	return bus, m.err
}

// rate times enough repeats of queue, by the host's clock, to fill the period. A first
// call warms up, and a second finds how many that takes.
func (m *Meter) rate(bytes int, queue func(), streams ...*cudadriver.Stream) float64 {
	timed := func(repeats int) time.Duration {
		start := time.Now()
		for range repeats {
			queue()
		}
		for _, s := range streams {
			m.err = cmp.Or(m.err, s.Wait())
		}
		return time.Since(start)
	}
	timed(1)
	repeats := 1 + int(m.period/max(timed(1), time.Microsecond))
	return float64(bytes) * float64(repeats) / timed(repeats).Seconds()
}
