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
	memory   []byte // pinned; every frame's content, then every sealed frame, then every base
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
	if m.batch, err = g.newBatch(blocksPacking, frames); err == nil {
		m.memory, err = g.device.AllocHost(3 * frames * pool.BufferSize)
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
	return m.loadFrames(func(i int, f *protocol.Frame) {
		f.Codec = codec
		FillChunk(f.Content, sample, i)
	})
}

// loadFrames is load for frames that fill completes. They must all be of one packing.
func (m *Meter) loadFrames(fill func(i int, f *protocol.Frame)) (sealedShare float64) {
	m.requests = m.requests[:0]
	for i := range m.jobs {
		buffer := func(n int) []byte { return m.memory[(n*len(m.jobs)+i)*pool.BufferSize:] }
		f := &protocol.Frame{
			Number:  uint64(i),
			Pieces:  []protocol.Piece{{Chunk: uint32(i), Length: protocol.ChunkSize}},
			Content: buffer(0)[:protocol.ChunkSize],
			Sealed:  buffer(1)[:protocol.MaxFrameSize],
			Base:    buffer(2)[:protocol.ChunkSize],
		}
		fill(i, f)
		m.requests = append(m.requests, &request{key: new(protocol.Key), frame: f})
	}
	if p := packingFor(m.requests[0].frame); p != m.packing {
		b, err := m.newBatch(p, len(m.jobs))
		m.batch, m.err = cmp.Or(b, m.batch), cmp.Or(m.err, err)
	}
	m.prepare(m.packing.prepareSeal)
	m.process(m.seal)
	for _, r := range m.requests {
		sealedShare += float64(len(r.frame.Sealed)) / float64(len(m.requests)*protocol.ChunkSize)
	}
	return sealedShare
}

// reopen opens what load sealed, and leaves the device ready to repeat any stage of that.
func (m *Meter) reopen() {
	for _, r := range m.requests {
		r.preview, _ = protocol.Peek(r.key, r.frame.Sealed)
	}
	m.prepare(m.packing.prepareOpen)
	m.process(m.open)
}

func (m *Meter) prepare(prepare func(*request) error) {
	for _, r := range m.requests {
		if prepare != nil && m.err == nil {
			m.err = prepare(r)
		}
	}
}

func (m *Meter) process(direction func([]*request) error) {
	if m.err == nil {
		m.err = direction(m.requests)
	}
	for _, r := range m.requests {
		m.err = cmp.Or(m.err, r.err)
	}
}

// Stages times every stage on the sample, with the whole batch in each launch.
func (m *Meter) Stages(sample []byte, codec protocol.Codec) (s Stages, err error) {
	rate := func(stages ...stage) float64 { return m.stageRate(m.module, len(m.jobs), stages...) }
	sealedShare := m.load(sample, codec)
	s.Hash = rate(hash)
	s.Encode = m.rate(len(m.jobs)*protocol.ChunkSize, func() {
		m.process(m.packer.pack)
		m.run(m.module, 0, len(m.jobs), encode(blockCodec(codec))) // takes its own histograms here
	}, m.stream)
	s.Encrypt = sealedShare * rate(encrypt)
	m.load(sample, codec) // a packer may have used the sealed frames' memory
	m.reopen()
	s.Decode = m.rate(len(m.jobs)*protocol.ChunkSize, func() { m.process(m.packer.unpack) }, m.stream)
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
	size := len(m.memory) / 3
	upload := func() { m.stream.Upload(m.frames, m.memory[:size]) }
	download := func() { second.Download(m.memory[size:][:size], m.frames+cudadriver.Pointer(size)) }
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
