//go:build linux

package e2e

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/testtree"
)

// These tests watch the memory of GPU 0, which must be idle, so none of them is parallel.

// contextSize is less than any CUDA context takes, and more than free memory wavers by.
const contextSize = 64 * mebibyte

// A neighbour is this process as another job on GPU 0.
type neighbour struct {
	t      *testing.T
	device *cudadriver.Device
	left   int64 // free once it had taken its share
}

func newNeighbour(t *testing.T) *neighbour {
	requireGPU(t)
	device, err := cudadriver.Open(0)
	must(t, err)
	t.Cleanup(device.Close)
	n := &neighbour{t: t, device: device}
	n.left = n.free()
	return n
}

func (n *neighbour) free() int64 {
	free, err := n.device.FreeMemory()
	must(n.t, err)
	return free
}

func (n *neighbour) take(bytes int64) {
	_, err := n.device.Alloc(int(bytes))
	must(n.t, err)
	n.left = n.free()
}

// awaitShared returns once the sender has memory on the GPU, or once it has none.
func (n *neighbour) awaitShared(want bool, sender *process) {
	n.t.Helper()
	for deadline := time.Now().Add(patience); (n.left-n.free() > contextSize) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			sender.kill()
			n.t.Fatalf("%d bytes are free, of %d that were left:\n%s", n.free(), n.left, &sender.stderr)
		}
	}
}

// startLargeJob starts a sender that sees only GPU 0, and has one core, for which the file is large.
func startLargeJob(t *testing.T, flags ...string) (sender *process, source string) {
	source = testtree.Write(t, tempDir(t), "large", testtree.Random(130*mebibyte, 1))
	send := command(slices.Concat([]string{"send", source, "--listen", "127.0.0.1:0", "--transport", "tcp", "--codec", "none"}, flags)...)
	first, _, _ := strings.Cut(cmp.Or(os.Getenv("CUDA_VISIBLE_DEVICES"), "0"), ",")
	send.Env = append(send.Env, "GOMAXPROCS=1", "CUDA_VISIBLE_DEVICES="+first)
	return launch(t, send), source
}

// finishJob receives the file, checks the copy, and returns the sender's summary.
func finishJob(t *testing.T, sender *process, source string) event {
	out := tempDir(t)
	start(t, "receive", "--connect", sender.address(), "--out", out, "--engine", "cpu").succeeds()
	testtree.Same(t, source, out+"/large")
	return sender.succeeds()
}

func aboutGPU(e event) bool { return strings.Contains(e.Message, "GPU") }

func gpuNotices(p *process) []event {
	return slices.DeleteFunc(p.all("notice"), func(e event) bool { return !aboutGPU(e) })
}

// staysOnTheCPU checks that a large job says why, once, and is copied without the GPU.
func staysOnTheCPU(t *testing.T, why string, flags ...string) {
	sender, source := startLargeJob(t, flags...)
	if notice := sender.await("notice", aboutGPU); !strings.Contains(notice.Message, why) {
		t.Errorf("%q does not say %q", notice.Message, why)
	}
	done := finishJob(t, sender, source)
	if notices := gpuNotices(sender); len(notices) != 1 || done.GPUBytes != 0 {
		t.Errorf("%d notices, and %s", len(notices), done.line)
	}
}

func TestAutoSharesABusyGPUOnlyIfItIsNamed(t *testing.T) {
	n := newNeighbour(t)
	n.take(min(4<<30, n.left/2))
	staysOnTheCPU(t, "GPU 0 is in use")

	sender, source := startLargeJob(t, "--device", "0", "--limit", "80M")
	n.awaitShared(true, sender)
	if done := finishJob(t, sender, source); done.GPUBytes == 0 {
		t.Errorf("%s", done.line)
	}
}

func TestAutoLeavesTheLastOfAGPUsMemory(t *testing.T) {
	n := newNeighbour(t)
	n.take(n.left - 700*mebibyte)
	staysOnTheCPU(t, "GPU 0 has only", "--device", "0")
	// No context fits in what is left now, so a sender that tried to make one would give another reason.
	n.take(n.left - contextSize)
	staysOnTheCPU(t, "GPU 0 has only", "--device", "0")
}

func TestAutoTakesAnIdleGPUAndGivesItBackOnASlowLink(t *testing.T) {
	n := newNeighbour(t)
	sender, _ := startLargeJob(t, "--limit", "1M", "--lanes", "1")
	receiver := start(t, "receive", "--connect", sender.address(), "--out", tempDir(t), "--engine", "cpu")
	n.awaitShared(true, sender)
	n.awaitShared(false, sender)
	var received int64
	for _, e := range receiver.all("progress") {
		received = e.Bytes
	}
	receiver.await("progress", func(e event) bool { return e.Bytes > received })
	for _, e := range slices.Concat(gpuNotices(sender), sender.all("error"), sender.all("done")) {
		t.Errorf("the sender did not just carry on: %s", e.line)
	}
}
