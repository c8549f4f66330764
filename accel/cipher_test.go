package accel

import (
	"testing"
	"testing/synctest"

	"github.com/warp/warp/accel/internal/cpu"
	"github.com/warp/warp/protocol"
)

func TestEveryEngineOpensAESOnTheCPU(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		want := smallFrame()
		want.Cipher = protocol.AES
		want = referenceSeal(want)
		got, err := e.inBuffers(protocol.Frame{Sealed: want.Sealed}, func(f *protocol.Frame) error {
			onGPU, err := e.Open(&testKey, f)
			e.checkPlace(onGPU, true)
			return err
		})
		if err != nil || same(got, want) != nil {
			t.Errorf("got %v, %v", err, same(got, want))
		}
	})
}

func TestTheCipherFollowsTheGPU(t *testing.T) {
	measured := cpu.Cipher
	defer func() { cpu.Cipher = measured }()
	cpu.Cipher = func() protocol.Cipher { return protocol.AES }
	synctest.Test(t, func(t *testing.T) {
		gpu := new(failingGPU)
		gpu.left.Store(1)
		e, _ := startWith(t, Auto, func() (gpuEngine, error) { return gpu, nil })
		expect := func(when string, wanted, sealed protocol.Cipher) {
			if got := e.WantedCipher(); got != wanted {
				t.Errorf("%s, the pipeline wants cipher %d", when, got)
			}
			f, err := e.seal(smallFrame())
			if err == nil {
				f, err = referenceOpen(f.Sealed)
			}
			if err != nil || f.Cipher != sealed {
				t.Errorf("%s, a frame has cipher %d: %v", when, f.Cipher, err)
			}
		}
		expect("until the peer asks", protocol.AES, protocol.ChaCha)
		e.sealer.SetPeerCipher(protocol.AES)
		expect("once it has", protocol.AES, protocol.AES)
		e.Expect(minGPUJob)
		synctest.Wait()
		expect("with a GPU", protocol.ChaCha, protocol.ChaCha)
		expect("as the GPU fails", protocol.ChaCha, protocol.AES)
		e.sealer.SetPeerCipher(protocol.ChaCha)
		expect("once the peer has a GPU", protocol.AES, protocol.ChaCha)
	})
}
