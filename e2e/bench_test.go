package e2e

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

type benchEvent struct {
	Rates []struct {
		Where, Stage   string
		BytesPerSecond int64 `json:"bytes_per_second"`
		Loss           *float64
	}
	Sends            bool
	Files, Bytes     int64
	Path, Bottleneck string
	WireBytes        int64   `json:"wire_bytes"`
	RTTSeconds       float64 `json:"rtt_seconds"`
	PredictedSeconds float64 `json:"predicted_seconds"`
	NoGPU            string  `json:"no_gpu"`
}

// benched waits for a benchmark's result, and checks that the stages have rates.
func benched(p *process, stages ...string) (b benchEvent) {
	p.t.Helper()
	p.exits(0)
	must(p.t, json.Unmarshal(p.await("bench", nil).line, &b))
	for _, r := range b.Rates {
		if r.BytesPerSecond <= 0 || (r.Loss != nil) != (r.Where == "link") {
			p.t.Errorf("%+v is no measurement", r)
		}
		stages = slices.DeleteFunc(stages, func(stage string) bool { return stage == r.Where+"/"+r.Stage })
	}
	if len(stages) > 0 || b.RTTSeconds <= 0 || b.PredictedSeconds <= 0 {
		p.t.Errorf("%v are missing from %+v", stages, b)
	}
	return b
}

func checkEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("%v stayed in %s: %v", left, dir, err)
	}
}

func TestBenchAlone(t *testing.T) {
	t.Parallel()
	data, out := testtree.Write(t, t.TempDir(), "random", testtree.Random(8*mebibyte, 1)), t.TempDir()
	stages := strings.Fields("host/disk_read host/disk_write host/cpu_seal host/cpu_open link/quic link/tcp")
	args, gpu := []string{"bench", data, "--out", out}, os.Getenv("WARP_REQUIRE_GPU") == "1"
	if gpu {
		args = append(args, "--device", "0") // which other tests keep busy
		stages = append(stages, strings.Fields(`host/gpu_seal host/gpu_open host/pcie_upload host/pcie_download host/pcie_both_ways
			host/gpu_hash host/gpu_encode host/gpu_encrypt host/gpu_decrypt host/gpu_decode`)...)
	}
	b := benched(start(t, args...), stages...)
	if !b.Sends || b.Files != 1 || b.Bytes != 8*mebibyte || b.WireBytes < b.Bytes || gpu && b.NoGPU != "" {
		t.Errorf("%+v does not describe the job", b)
	}
	checkEmpty(t, out)
}

// The job is far too long to run, and its limit sets a floor under the time.
func TestBenchWithAPeerPredictsFromASample(t *testing.T) {
	t.Parallel()
	const size, limit = 64 * mebibyte, 1e6
	data, out := testtree.Write(t, t.TempDir(), "random", testtree.Random(size, 1)), t.TempDir()
	receiver := start(t, "bench", "--listen", "127.0.0.1:0", "--out", out, "--transport", "tcp")
	sender := start(t, "bench", data, "--connect", receiver.address(), "--out", out, "--limit", "1M")
	stages := strings.Fields("host/cpu_seal link/tcp peer/disk_write peer/cpu_open")
	sent, received := benched(sender, slices.Clone(stages)...), benched(receiver, stages...)
	if !sent.Sends || received.Sends || received.Bytes != size || sent.PredictedSeconds != received.PredictedSeconds {
		t.Errorf("the ends disagree: %+v and %+v", sent, received)
	}
	if sent.PredictedSeconds < 0.8*size/limit || sent.Bottleneck != "rate limit" {
		t.Errorf("%+v ignores the limit", sent)
	}
	checkEmpty(t, out)
}

func TestInterruptedBenchLeavesNothing(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	p := start(t, "bench", "--out", out, "--transport", "tcp")
	p.await("progress", func(e event) bool { return e.Phase == "trial" })
	must(t, p.cmd.Process.Signal(os.Interrupt))
	p.exits(130)
	checkEmpty(t, out)
}

func TestBenchThroughSSH(t *testing.T) {
	t.Parallel()
	l, file := newLANLogin(t), newCargo(t, 8*mebibyte)
	b := benched(l.start("bench", file.source, "--to", "box:"+file.out, "--out", l.home, "--transport", "tcp"), "link/tcp", "peer/disk_write")
	if !b.Sends || b.Path == "" {
		t.Errorf("%+v is not what send --to would do", b)
	}
	checkEmpty(t, file.out)
}

func TestBenchThroughARelay(t *testing.T) {
	t.Parallel()
	net, file := newInternet(t), newCargo(t, 8*mebibyte)
	a, b := net.pair(randomisesPorts)
	net.relay()
	sender, receiver := a.start("bench", file.source, viaRelay, "--out", file.out), b.start("bench", viaRelay, "--out", file.out)
	if sent := benched(sender, "link/tcp"); !sent.Sends || !strings.HasPrefix(sent.Path, "through the relay") {
		t.Errorf("%+v did not go through the relay", sent)
	}
	benched(receiver, "link/tcp")
}
