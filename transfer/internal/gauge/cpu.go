package gauge

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/protocol"
)

const cpuPeriod = 400 * time.Millisecond

// A worker seals and opens chunks, under no key.
type worker struct {
	coder          protocol.Coder
	key            protocol.Key
	sealed, opened []byte
}

func newWorker() *worker {
	return &worker{sealed: make([]byte, protocol.MaxFrameSize), opened: make([]byte, protocol.MaxFrameSize)}
}

func (w *worker) seal(codec protocol.Codec, frame protocol.Frame) []byte {
	frame.Codec, frame.Pieces, frame.Sealed = codec, []protocol.Piece{{Length: len(frame.Content), Whole: true}}, w.sealed
	w.coder.Seal(&w.key, &frame)
	return frame.Sealed
}

// Codec returns whichever of the two quick codecs that both engines have makes content smaller.
func Codec(content []byte) protocol.Codec {
	w, saved := newWorker(), 0
	for chunk := range slices.Chunk(content, protocol.ChunkSize) {
		frame := protocol.Frame{Content: chunk}
		saved += len(w.seal(protocol.Huffman, frame)) - len(w.seal(protocol.LZ4, frame))
	}
	if saved > len(content)/50 {
		return protocol.LZ4
	}
	return protocol.Huffman
}

// CPU returns the rates at which all cores seal content, and open it.
func CPU(content []byte, codec protocol.Codec) (seal, open int64, err error) {
	var frames []protocol.Frame
	for chunk := range slices.Chunk(content, protocol.ChunkSize) {
		frames = append(frames, protocol.Frame{Content: chunk})
	}
	return timeFrames(frames, codec)
}

func timeFrames(frames []protocol.Frame, codec protocol.Codec) (seal, open int64, err error) {
	var next, bytes, sealing, opening atomic.Int64
	var workers errgroup.Group
	cores, start := runtime.GOMAXPROCS(0), time.Now()
	for range cores {
		workers.Go(func() (err error) {
			for w := newWorker(); err == nil && (bytes.Load() == 0 || time.Since(start) < cpuPeriod); {
				frame := frames[next.Add(1)%int64(len(frames))]
				before := time.Now()
				sealed := w.seal(codec, frame)
				between := time.Now()
				err = w.coder.Open(&w.key, &protocol.Frame{Sealed: sealed, Content: w.opened})
				opening.Add(int64(time.Since(between)))
				sealing.Add(int64(between.Sub(before)))
				bytes.Add(int64(len(frame.Content)))
			}
			return err
		})
	}
	err = workers.Wait()
	all := bytes.Load() * int64(cores)
	return rate(all, time.Duration(sealing.Load())), rate(all, time.Duration(opening.Load())), err
}
