//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func noticeOf(words string) func(event) bool {
	return func(e event) bool { return strings.Contains(e.Message, words) }
}

func TestUDPThatStopsGettingThrough(t *testing.T) {
	near, far := newLAN(t)
	source, out := slowTree(t), tempDir(t)
	receiver := launch(t, far.inside(command("receive", "--listen", "10.0.0.2", "--out", out)))
	receiver.address()
	sender := launch(t, near.inside(command("send", source, "--connect", "10.0.0.2", "--limit", "40M")))
	receiver.await("progress", underway)
	far.filter("input", "meta l4proto udp drop")
	sender.await("notice", noticeOf("using TCP"))
	sender.succeeds()
	receiver.succeeds()
	testtree.Same(t, source, out+"/tree")
	if slices.ContainsFunc(receiver.all("notice"), noticeOf("nothing heard")) {
		t.Error("the ends sat out the whole silence, and did not probe it")
	}
}

func TestBrokenSegmentationOffload(t *testing.T) {
	source := mixedTree(t)
	// A batch is still one long packet at these hooks. At input it vanishes; at output the kernel refuses it.
	for _, hook := range []string{"input", "output"} {
		t.Run(hook, func(t *testing.T) {
			near, far := newLAN(t)
			out := tempDir(t)
			map[string]*host{"input": far, "output": near}[hook].filter(hook, "meta l4proto udp meta length > 1500 counter drop")
			receiver := launch(t, far.inside(command("receive", "--listen", "10.0.0.2", "--out", out)))
			receiver.address()
			sender := launch(t, near.inside(command("send", source, "--connect", "10.0.0.2", "--transport", "quic")))
			sender.succeeds()
			receiver.succeeds()
			testtree.Same(t, source, out+"/tree")
			// Not every kernel makes batches, and a loss of some need not reach the threshold.
			refused := hook == "output" && !strings.Contains(near.run("nft list ruleset"), "packets 0 ")
			if refused && !slices.ContainsFunc(sender.all("notice"), noticeOf("without segmentation offload")) {
				t.Error("batches were refused, and the user was not told")
			}
		})
	}
}
