//go:build linux

package e2e

import (
	"os"
	"testing"
	"time"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

// requireGPU asks the program, since a context in this process would make the GPU look busy.
func requireGPU(t *testing.T) {
	probe := start(t, "send", os.Args[0], "--engine", "gpu", "--listen", "127.0.0.1:0", "--timeout", "1ms")
	if probe.exits(1); len(probe.all("ready")) == 0 {
		if cause := probe.await("error", nil).Message; os.Getenv("WARP_REQUIRE_GPU") == "1" {
			t.Fatal(cause)
		} else {
			t.Skip(cause)
		}
	}
}

func TestGPUEnds(t *testing.T) {
	t.Parallel()
	requireGPU(t)
	source := mixedTree(t)
	for _, c := range []struct{ sender, receiver, codec string }{{"gpu", "gpu", "huffman"}, {"gpu", "cpu", "rans"}, {"cpu", "gpu", "rans"}, {"gpu", "gpu", "lz4"}} {
		sent, received := sendsIdentically(t, source, []string{"--engine", c.sender, "--codec", c.codec}, "--engine", c.receiver)
		want := map[string]int64{"gpu": sent.Bytes}
		if sent.GPUBytes != want[c.sender] || received.GPUBytes != want[c.receiver] {
			t.Errorf("%+v: of %d bytes, GPUs sealed %d and opened %d", c, sent.Bytes, sent.GPUBytes, received.GPUBytes)
		}
	}
}

// cachedWeights writes a file that is long enough for the GPU to fetch its pages, and longer than the window.
func cachedWeights(t *testing.T) string {
	content := make([]byte, 400*mebibyte+5)
	sample.Weights(content, 1)
	return testtree.Write(t, tempDir(t), "weights", content)
}

func TestTheGPUSendsACachedFile(t *testing.T) {
	t.Parallel()
	requireGPU(t)
	source := cachedWeights(t)
	for _, codec := range []string{"auto", "huffman"} {
		if sent, _ := sendsIdentically(t, source, []string{"--engine", "gpu", "--codec", codec}, "--engine", "cpu"); sent.GPUBytes != sent.Bytes {
			t.Errorf("%s: of %d bytes, the GPU sealed %d", codec, sent.Bytes, sent.GPUBytes)
		}
	}
}

func TestAFileThatShrinksUnderTheGPUIsNamed(t *testing.T) {
	t.Parallel()
	requireGPU(t)
	source, out := cachedWeights(t), tempDir(t)
	sender, receiver := startPair(t, []string{source, "--engine", "gpu", "--codec", "none", "--limit", "50M"}, "--out", out)
	_, resume := stopAfter(t, sender, out, 40) // past the first run of chunks, which is read
	must(t, os.Truncate(source, mebibyte))
	resume()
	leaveOut(t, "it changed while it was being sent", sender, receiver)
}

func TestGPUsCheckWhatIsThereAlready(t *testing.T) {
	t.Parallel()
	requireGPU(t)
	const size = 18*mebibyte + 100_000
	content, dir := testtree.Random(size, 1), tempDir(t)
	copied := testtree.Write(t, dir, "out/model", content)
	send := func(flags ...string) (sender, receiver *process) {
		source := testtree.Write(t, dir, "model", content)
		for _, path := range []string{source, copied} { // another time would start a search for shifted content
			must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		}
		return startPair(t, []string{source, "--engine", "gpu", "--codec", "none"}, append(flags, "--out", dir+"/out", "--engine", "gpu")...)
	}
	reuse := func(reused int64, flags ...string) {
		sender, receiver := send(flags...)
		for _, done := range []event{receiver.succeeds(), sender.succeeds()} {
			if done.GPUBytes != size || done.ReusedBytes != reused {
				t.Errorf("%s", done.line)
			}
		}
		testtree.Same(t, dir+"/model", copied)
	}
	reuse(size)
	content[9*mebibyte]++
	sender, receiver := send()
	leaveOut(t, "--overwrite", sender, receiver)
	reuse(size-mebibyte, "--overwrite")
}

func TestAFleetUsesTheGPU(t *testing.T) {
	t.Parallel()
	requireGPU(t)
	base, next := nextStep(t, 64)
	for _, withBase := range []int{0, 4} {
		sender, receivers := sendStep(t, base, next, withBase, "gpu", "--codec", "huffman")
		for _, done := range append(receivers, sender) {
			if done.GPUBytes < 64*mebibyte || withBase > 0 && peerFields(t, done).Delta < 64*mebibyte {
				t.Errorf("%d receivers with the base: %s", withBase, done.line)
			}
		}
	}
}
