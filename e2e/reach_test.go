package e2e

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// slowly keeps a cargo of slowSize on its way for long enough to be interrupted.
const (
	slowly   = "--limit=8M"
	slowSize = 32 * mebibyte
)

// withoutCode has a sender make one up.
var withoutCode = []string{"WARP_CODE="}

// A cargo is a file, and the directory in which it is to arrive.
type cargo struct {
	t           testing.TB
	source, out string
}

func newCargo(t testing.TB, size int) cargo {
	return cargo{t, testtree.Write(t, tempDir(t), "file", testtree.Random(size, 1)), tempDir(t)}
}

// arrives waits for the ends, each of which must name a path that matches the pattern.
func (c cargo) arrives(pattern string, ends ...*process) (last event) {
	c.t.Helper()
	for _, end := range ends {
		if last = end.succeeds(); !regexp.MustCompile(pattern).MatchString(last.Path) {
			c.t.Errorf("%v went by %q, want %s", end.cmd.Args, last.Path, pattern)
		}
	}
	testtree.Same(c.t, c.source, filepath.Join(c.out, filepath.Base(c.source)))
	return last
}

// goesBy repeats a transfer until it takes a path that matches the pattern. The search for a
// direct path has a deadline, which a busy host may miss without any fault of warp's.
func goesBy(t testing.TB, pattern string, transfer func() event) {
	t.Helper()
	var paths []string
	for range 10 {
		path := transfer().Path
		if regexp.MustCompile(pattern).MatchString(path) {
			return
		}
		paths = append(paths, path)
	}
	t.Errorf("went by %q, and never by %s", paths, pattern)
}

// resumes is arrives for a transfer that was cut after underWay.
func (c cargo) resumes(pattern string, ends ...*process) {
	c.t.Helper()
	if done := c.arrives(pattern, ends...); done.ReusedBytes == 0 {
		c.t.Errorf("nothing was kept: %+v", done)
	}
}

// outlives sends the cargo from a to b, and kills and restarts the end that runs one command.
func (c cargo) outlives(killed, pattern string, a, b *host, flags ...string) {
	c.t.Helper()
	starts := map[string]func() *process{
		"send":    func() *process { return a.start(append([]string{"send", c.source, slowly}, flags...)...) },
		"receive": func() *process { return b.start(append([]string{"receive", "--out", c.out}, flags...)...) },
	}
	ends := map[string]*process{"send": starts["send"](), "receive": starts["receive"]()}
	ends["receive"].underWay()
	ends[killed].kill()
	ends[killed] = starts[killed]()
	c.resumes(pattern, ends["send"], ends["receive"])
}

func (p *process) underWay() {
	p.t.Helper()
	p.await("progress", func(e event) bool { return e.Bytes >= 4*mebibyte })
}

func (h *host) start(args ...string) *process {
	h.t.Helper()
	return h.startWith(nil, args...)
}

func (h *host) startWith(env []string, args ...string) *process {
	h.t.Helper()
	cmd := command(args...)
	cmd.Env = append(append(cmd.Env, "WARP_RELAY=", "WARP_RELAY_TOKEN="), env...)
	return launch(h.t, h.inside(cmd))
}
