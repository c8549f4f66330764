package gauge

import (
	"math"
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

// Codec returns the codec that suits content on a fast link: the better of Huffman and LZ4, or
// with a GPU also zstd. A dearer one must save a fiftieth of the content.
func Codec(content []byte, withGPU bool) protocol.Codec {
	codecs := protocol.GeneralCodecs(false)
	if withGPU {
		codecs = append(codecs, protocol.Zstd)
	}
	w, best, smallest := newWorker(), protocol.None, math.MaxInt
	for _, codec := range codecs {
		size := 0
		for chunk := range slices.Chunk(content, protocol.ChunkSize) {
			size += len(w.seal(codec, protocol.Frame{Content: chunk}))
		}
		if size < smallest-len(content)/50 {
			best, smallest = codec, size
		}
	}
	return best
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
