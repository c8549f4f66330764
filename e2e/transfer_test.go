package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

var codecs = []string{"auto", "none", "huffman", "rans", "lz4", "zstd", "jpeg"}

// mixedTree has every kind of content, at sizes around every boundary.
func mixedTree(t *testing.T) string {
	root := filepath.Join(tempDir(t), "tree")
	for kind, fill := range map[string]func([]byte, uint64){"weights": sample.Weights, "text": sample.Text, "random": sample.Random} {
		for i, size := range []int{0, 1, 1023, 1024, 1025, 65535, 65536, 65537, mebibyte - 1, mebibyte, mebibyte + 1, 3*mebibyte + 17} {
			content := make([]byte, size)
			fill(content, uint64(size))
			testtree.Write(t, root, filepath.Join(kind, string(rune('a'+i))), content)
		}
	}
	return root
}

// sendsIdentically checks the copy and, where b3sum is installed, the checksums.
func sendsIdentically(t *testing.T, source string, sendFlags []string, receiveFlags ...string) (sent, received event) {
	t.Helper()
	out, sums := tempDir(t), filepath.Join(t.TempDir(), "sums")
	sender, receiver := startPair(t, append([]string{source}, sendFlags...), append(receiveFlags, "--out", out, "--checksums", sums)...)
	sent, received = sender.succeeds(), receiver.succeeds()
	testtree.Same(t, source, filepath.Join(out, filepath.Base(source)))
	if sent.Files != received.Files || sent.Bytes != received.Bytes {
		t.Errorf("sent %+v, but received %+v", sent, received)
	}
	lines, err := os.ReadFile(sums)
	if err != nil || int64(strings.Count(string(lines), "\n")) != received.Files {
		t.Errorf("the checksums do not list %d files: %v", received.Files, err)
	}
	if _, err := exec.LookPath("b3sum"); err == nil {
		check := exec.Command("b3sum", "--check", "--quiet", sums)
		check.Dir = out
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("b3sum: %v: %s", err, output)
		}
	}
	return sent, received
}

func TestEveryCodec(t *testing.T) {
	for name, source := range map[string]func(*testing.T) string{
		"generated": mixedTree,
		"real":      func(t *testing.T) string { return testtree.RealPath(t, ".") },
		"go": func(t *testing.T) string {
			root, err := exec.Command("go", "env", "GOROOT").Output()
			if err != nil || testing.Short() {
				t.Skip("needs Go, and time")
			}
			source, err := filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(root)), "src"))
			must(t, err)
			return source
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := source(t)
			for _, codec := range codecs {
				if sent, _ := sendsIdentically(t, source, []string{"--codec", codec, "--engine", "cpu"}); sent.GPUBytes != 0 {
					t.Errorf("%s: the CPU engine reports %d GPU bytes", codec, sent.GPUBytes)
				}
			}
		})
	}
}

func TestEveryTransport(t *testing.T) {
	source := mixedTree(t)
	for _, transport := range []string{"QUIC", "TCP"} {
		sent, _ := sendsIdentically(t, source, []string{"--transport", transport, "--lanes", "3"})
		if !strings.HasSuffix(sent.Path, " over "+transport) {
			t.Errorf("--transport %s went by %q", transport, sent.Path)
		}
	}
}

func TestReceiverMayListen(t *testing.T) {
	source, out := mixedTree(t), tempDir(t)
	receiver := start(t, "receive", "--listen", "127.0.0.1:0", "--out", out)
	start(t, "send", source+"/", "--connect", receiver.address()).succeeds()
	receiver.succeeds()
	testtree.Same(t, source, filepath.Join(out, "tree"))
}

func TestRealWeightsShrink(t *testing.T) {
	for _, codec := range []string{"auto", "huffman", "rans"} {
		sent, received := sendsIdentically(t, testtree.RealPath(t, "weights/rwkv5-bf16.safetensors"), []string{"--codec", codec})
		if ratio := float64(sent.Bytes) / float64(sent.WireBytes); ratio < 1.45 || sent.WireBytes != received.WireBytes {
			t.Errorf("%s: ratio %.3f; %d bytes sent and %d received", codec, ratio, sent.WireBytes, received.WireBytes)
		}
	}
}

func TestIncompressibleDataHardlyGrows(t *testing.T) {
	source := testtree.Write(t, tempDir(t), "random", testtree.Random(5*mebibyte, 1))
	for _, codec := range codecs {
		if sent, _ := sendsIdentically(t, source, []string{"--codec", codec}); sent.WireBytes >= sent.Bytes+sent.Bytes/1000 {
			t.Errorf("%s: %d bytes took %d", codec, sent.Bytes, sent.WireBytes)
		}
	}
}

func TestALargeJobSaysNothingOfAMissingGPU(t *testing.T) {
	source := testtree.Write(t, tempDir(t), "zeros", make([]byte, 160*mebibyte))
	send := command("send", source, "--listen", "127.0.0.1:0", "--transport", "tcp")
	send.Env = append(send.Env, "GOMAXPROCS=1", "CUDA_VISIBLE_DEVICES=") // a job that one core would hand to a GPU
	sender := launch(t, send)
	start(t, "receive", "--connect", sender.address(), "--out", tempDir(t), "--engine", "cpu").succeeds()
	if message := sender.exits(0); strings.Contains(message, "libcuda") {
		t.Error(message)
	}
}
