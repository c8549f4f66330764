package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

// A step is a checkpoint, the one before it at both ends, and an empty destination.
type step struct {
	t                          *testing.T
	next, base, theirBase, out string
}

func newStep(t *testing.T) step {
	before, after := sample.Model(4, 300_000, 1)
	dir, base := tempDir(t), sample.Safetensors("", before...)
	return step{t, testtree.Write(t, dir, "step-2", sample.Safetensors("later", after...)), testtree.Write(t, dir, "step-1", base), testtree.Write(t, dir, "there/previous", base), tempDir(t)}
}

// arrives checks that each end says that all of the checkpoint went as a small difference.
func (s step) arrives(ends ...*process) {
	s.t.Helper()
	for _, p := range ends {
		var counts struct {
			Delta int64 `json:"delta_bytes"`
		}
		done := p.succeeds()
		must(s.t, json.Unmarshal(done.line, &counts))
		if counts.Delta != done.Bytes || done.WireBytes > done.Bytes/150 || done.GPUBytes > 0 {
			s.t.Errorf("%s", done.line)
		}
		p.noticesBase("")
	}
	testtree.Same(s.t, s.next, s.out+"/step-2")
}

// noticesBase expects one notice about the base, with the given words, or none if they are empty.
func (p *process) noticesBase(words string) {
	p.t.Helper()
	notices := slices.DeleteFunc(p.all("notice"), func(e event) bool { return !strings.Contains(e.Message, "base") })
	if len(notices) != min(len(words), 1) || words != "" && !strings.Contains(notices[0].Message, words) {
		p.t.Errorf("want the notice %q, got %+v", words, notices)
	}
}

// throughShell runs a command whose ssh starts the far end on this host, with home as its home directory.
func throughShell(t *testing.T, home string, args ...string) *process {
	rsh := testtree.Write(t, tempDir(t), "rsh", []byte("#!/bin/sh\nHOME='"+home+"' exec sh -c \"exec $2\"\n"))
	must(t, os.Chmod(rsh, 0o755))
	return start(t, append(args, "--ssh", rsh, "--ssh-only", "--remote-warp", warp)...)
}

func TestBaseByEveryRoute(t *testing.T) {
	for name, run := range map[string]func(*testing.T, step){
		"direct": func(t *testing.T, s step) {
			s.arrives(startPair(t, []string{s.next, "--base", s.base}, "--out", s.out, "--base", s.theirBase))
		},
		"relay": func(t *testing.T, s step) {
			net := newInternet(t)
			a, b := net.pair(randomisesPorts)
			net.relay()
			s.arrives(a.start("send", s.next, "--base", s.base, viaRelay), b.start("receive", "--out", s.out, "--base", s.theirBase, viaRelay))
		},
		"push": func(t *testing.T, s step) {
			s.arrives(throughShell(t, filepath.Dir(s.theirBase), "send", s.next, "--to", "box:"+s.out, "--base", s.base, "--remote-base", "~/previous"))
		},
		"push, with the host in the base's path": func(t *testing.T, s step) {
			s.arrives(throughShell(t, filepath.Dir(s.theirBase), "send", s.next, "--to", "box:"+s.out, "--base", s.base, "--remote-base", "box:$HOME/previous\r"))
		},
		"pull": func(t *testing.T, s step) {
			s.arrives(throughShell(t, filepath.Dir(s.base), "receive", "--from", "box:"+s.next, "--out", s.out, "--base", s.theirBase, "--remote-base", "~/step-1"))
		},
		"sync push, onto the base": func(t *testing.T, s step) {
			must(t, os.Rename(s.theirBase, s.out+"/step-2"))
			s.arrives(throughShell(t, s.out, "sync", s.next, "box:"+s.out+"/step-2", "--base", s.base))
		},
		"sync push, beside the base": func(t *testing.T, s step) {
			must(t, os.Rename(s.theirBase, s.out+"/step-1"))
			s.arrives(throughShell(t, s.out, "sync", s.next, "box:"+s.out+"/step-2", "--base", s.base))
		},
		"sync pull": func(t *testing.T, s step) {
			s.arrives(throughShell(t, s.out, "sync", "box:"+s.next, s.out+"/step-2", "--base", s.theirBase, "--remote-base", s.base))
		},
		"atomic": func(t *testing.T, s step) {
			must(t, os.Rename(s.theirBase, s.out+"/step-1"))
			s.arrives(startPair(t, []string{s.next, "--base", s.base}, "--out", s.out, "--atomic"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, newStep(t))
		})
	}
}

func TestAMissingBaseGivesOneNoticeThroughSSH(t *testing.T) {
	s := newStep(t)
	p := throughShell(t, s.out, "send", s.next, "--to", "box:"+s.out, "--base", s.base)
	p.succeeds()
	p.noticesBase("--remote-base")
	testtree.Same(t, s.next, s.out+"/step-2")
}

func TestTheReleaseDoesWithoutABase(t *testing.T) {
	old, s := release(t), newStep(t)
	sender, receiver := startMixedPair(t, program(warp), old, []string{s.next, "--base", s.base}, "--out", s.out)
	sender.succeeds()
	receiver.succeeds()
	sender.noticesBase("too old")
	testtree.Same(t, s.next, s.out+"/step-2")

	s.out = tempDir(t)
	sender, receiver = startMixedPair(t, old, program(warp), []string{s.next}, "--out", s.out, "--base", s.theirBase)
	sender.succeeds()
	receiver.succeeds()
	receiver.noticesBase("too old")
	testtree.Same(t, s.next, s.out+"/step-2")
}

func TestBenchPredictsWithABase(t *testing.T) {
	s := newStep(t)
	if b := benched(start(t, "bench", s.next, "--base", s.base, "--out", s.out)); b.WireBytes > b.Bytes/20 {
		t.Errorf("%+v", b)
	}
}
