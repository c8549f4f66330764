package send

import (
	"sync"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/session"
)

// A chunk is on its way into a frame.
type chunk struct {
	of     *content
	piece  protocol.Piece
	reader chunkReader // retained until the chunk has been read
}

type chunkReader interface {
	ReadChunk(chunk int64, dst []byte) error
	Release()
}

func releaseChunks(chunks []chunk) {
	for _, c := range chunks {
		c.reader.Release()
	}
}

// A framer reads chunks into frames, seals them, and puts them in the outbox.
type framer struct {
	session *session.Session
	outbox  *lanes.Outbox
	sealer  *accel.Sealer
	picker  *codecPicker
	local   func(*protocol.Frame) // if set, takes the frames in place of the outbox
	fleet   *fleetFramer          // nil unless there are several receivers
	pinning chan struct{}         // holds a token for each pinner at work; never closed

	differences sync.Map // the numbers of the unacknowledged frames that went as differences
}

func newFramer(s *session.Session, outbox *lanes.Outbox, job *Job) *framer {
	f := &framer{
		session: s, outbox: outbox, sealer: accel.NewSealer(s.Link.SendKey),
		picker: newCodecPicker(s, outbox, job), local: job.Local, pinning: make(chan struct{}, pinners),
	}
	f.fleet = newFleetFramer(f, job)
	return f
}

// send has a worker put the chunks in a frame, once the outbox wants another.
func (f *framer) send(chunks []chunk) error {
	switch {
	case len(chunks) == 0:
		return nil
	case f.session.Counts.DryRun.Load():
		withhold(f.session, chunks)
		return nil
	case f.local != nil:
		return f.startWork(f.handOver, chunks)
	}
	chunks, err := f.fleet.share(chunks)
	if len(chunks) == 0 {
		return err
	}
	if err == nil {
		err = f.outbox.Reserve()
	}
	if err != nil {
		releaseChunks(chunks)
		return err
	}
	return f.startWork(f.fill, chunks)
}

// startWork runs work on a free worker. If that fails, it releases the chunks.
func (f *framer) startWork(work func([]chunk) error, chunks []chunk) error {
	err := f.session.Work(func() error { return work(chunks) })
	if err != nil {
		releaseChunks(chunks)
	}
	return err
}

// fill puts a frame of the chunks in the place that is reserved for it in the outbox.
func (f *framer) fill(chunks []chunk) error {
	frame, chunks, length, err := f.build(chunks)
	if err != nil {
		return err
	}
	if frame == nil {
		f.outbox.Cancel()
		return nil
	}
	addHashes(frame, chunks)
	f.outbox.Put(frame.Number, frame.Sealed, length)
	return nil
}

// build reads and seals a frame of those chunks that can be read, and returns them and their total
// length too. The caller releases the frame's Sealed. The frame is nil if there is none to send.
func (f *framer) build(chunks []chunk) (*protocol.Frame, []chunk, int64, error) {
	engine, wantsJPEG := f.session.Engine, f.picker.wantsJPEG()
	if run, ok := chunks[0].reader.(*pinnedRun); ok {
		if frame := f.sealPinned(run, chunks[0], wantsJPEG); frame != nil {
			return frame, chunks, protocol.ChunkSize, nil
		}
	}
	buffer, err := engine.Buffer(f.session.Ctx)
	if err != nil {
		releaseChunks(chunks)
		return nil, nil, 0, err
	}
	defer engine.Release(buffer)
	frame := &protocol.Frame{Content: buffer[:0]}
	chunks, length := f.read(frame, chunks, wantsJPEG)
	if len(chunks) == 0 {
		return nil, nil, 0, nil
	}
	if frame.Sealed, err = engine.Buffer(f.session.Ctx); err != nil {
		return nil, nil, 0, err
	}
	if err := f.sealWithBase(frame, chunks, length, wantsJPEG); err != nil {
		engine.Release(frame.Sealed)
		return nil, nil, 0, err
	}
	return frame, chunks, length, nil
}

// addHashes comes before the frame goes, so that End does too, and the receiver can store a small file in one go.
func addHashes(frame *protocol.Frame, chunks []chunk) {
	for i, piece := range frame.Pieces {
		if patch, ok := chunks[i].reader.(*patch); ok {
			piece.Hash = patch.hash
		}
		if !chunks[i].isRepeat() {
			chunks[i].of.add(int64(piece.Chunk), piece.Hash)
		}
	}
}

// read fills frame with the chunks that can be read, and returns those and their total length.
func (f *framer) read(frame *protocol.Frame, chunks []chunk, withHints bool) (read []chunk, length int64) {
	defer f.session.Load.Disk.Since(time.Now())
	read = chunks[:0]
	for _, c := range chunks {
		end := len(frame.Content)
		start := protocol.NextPieceOffset(end)
		grown := frame.Content[:start+c.piece.Length]
		err := c.reader.ReadChunk(int64(c.piece.Chunk), grown[start:])
		if file, ok := c.reader.(hinter); ok && withHints && err == nil {
			frame.Hints = file.AppendHints(frame.Hints, int64(c.piece.Chunk), grown[start:], start)
		}
		c.reader.Release()
		if err != nil {
			c.of.unreadable(err)
			continue
		}
		clear(grown[end:start])
		frame.Content, frame.Pieces = grown, append(frame.Pieces, c.piece)
		read, length = append(read, c), length+int64(c.piece.Length)
	}
	return read, length
}

// seal picks a codec, seals the frame with it, and records the time that this took.
func (f *framer) seal(frame *protocol.Frame, chunks []chunk, length int64, wantsJPEG bool) error {
	defer f.session.Load.Engine.Since(time.Now())
	cache := &chunks[0].of.codecCache
	if len(chunks) > 1 {
		cache = new(autocodec.Cache)
	}
	how := f.picker.pick(frame, wantsJPEG, cache)
	onGPU, err := f.session.Engine.Seal(f.sealer, frame)
	if onGPU {
		f.session.Report.GPU.Add(length)
	}
	f.picker.record(frame, length, how, onGPU)
	return err
}
