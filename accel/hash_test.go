package accel

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

func (g *failingGPU) Hash(piece protocol.Piece, data []byte) (protocol.Hash, error) {
	if g.left.Add(-1) < 0 {
		return protocol.Hash{}, errLost
	}
	return protocol.HashPiece(piece, data), nil
}

// checkHash hashes data in one of the pipeline's buffers.
func (e engine) checkHash(piece protocol.Piece, data []byte) error {
	_, err := e.inBuffers(protocol.Frame{Content: data}, func(f *protocol.Frame) error {
		hash, onGPU, err := e.Hash(piece, f.Content)
		if err != nil {
			return err
		}
		if e.checkPlace(onGPU, len(data) < minGPUHash); hash != protocol.HashPiece(piece, data) {
			return fmt.Errorf("wrong hash of %d bytes as %+v", len(data), piece)
		}
		return nil
	})
	return err
}

func TestHash(t *testing.T) {
	data := generate(sample.Random, protocol.ChunkSize)
	lengths := []int{0, 1, minGPUHash - 1, minGPUHash, minGPUHash + 1, 200_001, protocol.ChunkSize - 1, protocol.ChunkSize}
	pieces := []protocol.Piece{{Whole: true}, {}, {Chunk: 1<<30 - 1}}
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(len(lengths)*len(pieces), func(i int) error {
			if i%5 == 0 { // batches take turns at hashing and sealing
				if _, err := e.roundTrip(smallFrame()); err != nil {
					return err
				}
			}
			return e.checkHash(pieces[i%len(pieces)], data[:lengths[i/len(pieces)]])
		})
	})
}

func TestHashingWhenTheGPUFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		data, startGPU := make([]byte, minGPUHash), func() (gpuEngine, error) { return new(failingGPU), nil }
		required, _ := startWith(t, GPU, startGPU)
		if err := required.checkHash(protocol.Piece{}, data); !errors.Is(err, errLost) {
			t.Errorf("in Mode GPU: %v", err)
		}
		e, notices := startWith(t, Auto, startGPU)
		e.Expect(minGPUJob)
		synctest.Wait()
		if err := e.checkHash(protocol.Piece{}, data); err != nil || e.coded.Load() != minGPUHash {
			t.Errorf("in Auto, %d bytes count towards keeping the GPU: %v", e.coded.Load(), err)
		}
		expectOneNotice(t, notices)
	})
}
