// Package e2e tests the built program.
package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

const (
	code     = "4711-lemon-otter-piano"
	patience = 2 * time.Minute // only a hang takes this long
	mebibyte = 1 << 20
)

var (
	warp string // the program's path
	must = testtree.Must
)

func TestMain(m *testing.M) {
	// A GPU bundle has the program beside the tests, and no Go to build it with.
	// WARP_PROGRAM names another, such as the release's, to show that a test fails there.
	warp, _ = filepath.Abs(cmp.Or(os.Getenv("WARP_PROGRAM"), "../warp"))
	if _, err := os.Stat("../gpu-check.sh"); err != nil && os.Getenv("WARP_PROGRAM") == "" {
		dir, err := os.MkdirTemp("", "warp-e2e")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir)
		_ = os.Chmod(dir, 0o755) // some tests run it as another user
		warp = filepath.Join(dir, "warp")
		if output, err := exec.Command("go", "build", "-o", warp, "../cmd/warp").CombinedOutput(); err != nil {
			log.Panicf("%v: %s", err, output)
		}
	}
	m.Run()
}

// An event is any line of --json.
type event struct {
	Event, Code, Phase, Path, BLAKE3, Status, Reason, Message, Kind, Bottleneck string

	Addresses          []string
	PathBase64         []byte `json:"path_base64"`
	Lossy              bool
	Size, Files, Bytes int64
	TotalBytes         int64 `json:"total_bytes"`
	WireBytes          int64 `json:"wire_bytes"`
	ReusedBytes        int64 `json:"reused_bytes"`
	GPUBytes           int64 `json:"gpu_bytes"`
	Seconds            float64
	Quality            struct {
		PSNR  float64
		Worst float64 `json:"worst_tile_psnr"`
	}

	line []byte // for the fields of other commands
}

// A process is a running warp whose events are collected.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stderr bytes.Buffer
	exited chan struct{}

	mu     sync.Mutex
	events []event
}

// command prepares warp with --json and the tests' code.
func command(args ...string) *exec.Cmd {
	cmd := exec.Command(warp, slices.Concat(args, []string{"--json"})...)
	cmd.Env = append(os.Environ(), "WARP_CODE="+code)
	return cmd
}

func start(t testing.TB, args ...string) *process {
	t.Helper()
	return launch(t, command(args...))
}

// launch starts cmd, and kills it when the test ends.
func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr = &p.stderr
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	go func() {
		defer close(p.exited)
		p.collect(stdout)
		_ = cmd.Wait() // ProcessState has the outcome
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) collect(stdout io.Reader) {
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		e := event{line: slices.Clone(lines.Bytes())}
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			p.t.Errorf("%q is no event: %v", lines.Bytes(), err)
		}
		p.mu.Lock()
		p.events = append(p.events, e)
		p.mu.Unlock()
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// all returns the events of one kind so far.
func (p *process) all(kind string) []event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.events), func(e event) bool { return e.Event != kind })
}

// await returns the first event of a kind for which match, unless it is nil, is true.
func (p *process) await(kind string, match func(event) bool) event {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	for over := false; ; {
		for _, e := range p.all(kind) {
			if match == nil || match(e) {
				return e
			}
		}
		if over {
			p.kill()
			p.t.Fatalf("no such %s event from %v:\n%s", kind, p.cmd.Args, &p.stderr)
		}
		select {
		case <-p.exited:
			over = true
		case <-time.After(5 * time.Millisecond):
			over = time.Now().After(deadline)
		}
	}
}

func (p *process) address() string {
	p.t.Helper()
	return p.await("ready", nil).Addresses[0]
}

// exits waits for the process, checks its exit status, and returns its standard error.
func (p *process) exits(status int) string {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.cmd.Args, got, status, &p.stderr)
	}
	return p.stderr.String()
}

// succeeds waits for exit status 0 and returns the done event.
func (p *process) succeeds() event {
	p.t.Helper()
	p.exits(0)
	return p.await("done", nil)
}

// startPair starts a sender that listens on loopback and a receiver that connects to it.
func startPair(t testing.TB, sendArgs []string, receiveArgs ...string) (sender, receiver *process) {
	t.Helper()
	sender = start(t, slices.Concat([]string{"send", "--listen", "127.0.0.1:0"}, sendArgs)...)
	receiver = start(t, slices.Concat([]string{"receive", "--connect", sender.address()}, receiveArgs)...)
	return sender, receiver
}

// tempDir is t.TempDir for trees with read-only directories, which any user may enter.
func tempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "warp-test")
	must(t, err)
	must(t, os.Chmod(dir, 0o777))
	t.Cleanup(func() {
		_ = exec.Command("chmod", "-R", "u+rwX", dir).Run()
		must(t, os.RemoveAll(dir))
	})
	return dir
}
