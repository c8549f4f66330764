package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// fleetTree has large files, small ones that share frames, and links.
func fleetTree(t *testing.T, mebibytes int) string {
	root := tempDir(t) + "/model"
	testtree.Write(t, root, "weights", testtree.Random(mebibytes*mebibyte+100, 1))
	for i := range 40 {
		testtree.Write(t, root, fmt.Sprintf("d%d/f%d", i%3, i), testtree.Random(i*300, uint64(i)))
	}
	must(t, os.Link(root+"/d1/f1", root+"/same"))
	must(t, os.Symlink("weights", root+"/link"))
	return root
}

type peerEvent struct {
	Peer, Status, Kind    string
	Receivers, Unfinished int
	Delta                 int64 `json:"delta_bytes"`
}

func peerFields(t testing.TB, e event) (p peerEvent) {
	must(t, json.Unmarshal(e.line, &p))
	return p
}

// newRack returns hosts on one bridge, as 10.0.0.1 and up.
func newRack(t *testing.T, count int) (hosts []*host) {
	bridge := newHost(t)
	bridge.run("ip link add br0 type bridge; ip link set br0 up")
	for i := range count {
		hosts = append(hosts, newHost(t))
		wire(bridge, "", hosts[i], fmt.Sprintf("10.0.0.%d/24", i+1))
		bridge.run("ip link set eth%d master br0", i)
	}
	return hosts
}

func (h *host) receiveInto(out string) *process {
	return launch(h.t, h.inside(command("receive", "--connect", "10.0.0.1", "--out", out)))
}

func TestAFleetOutlastsReceiversThatDie(t *testing.T) {
	const receivers, mebibytes = 16, 8
	hosts, source, out := newRack(t, receivers+1), fleetTree(t, mebibytes), tempDir(t)
	// One takes no connections, and one reaches no other receiver.
	hosts[5].filter("input", "ct state new ip saddr != 10.0.0.1 reject")
	hosts[6].filter("output", "ip daddr != 10.0.0.1 reject")
	sender := launch(t, hosts[0].inside(command("send", source, "--receivers", fmt.Sprint(receivers), "--limit", "4M")))
	sender.await("ready", nil)
	receive := func(i int) *process { return hosts[i+1].receiveInto(fmt.Sprint(out, "/", i)) }
	var running []*process
	for i := range receivers - 1 {
		running = append(running, receive(i))
	}
	// The sender waits for the last receiver, so it is there for a restart wherever the kill has come.
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3 {
		point := 1 + random.Int64N(mebibytes*mebibyte/2)
		running[i].await("ready", func(event) bool {
			reached := slices.ContainsFunc(running[i].all("progress"), func(e event) bool { return e.Bytes >= point })
			return reached || len(running[i].all("done")) > 0
		})
		running[i].kill()
		running[i] = receive(i)
	}
	for _, p := range running {
		p.succeeds()
	}
	receive(receivers - 1).succeeds()
	for i := range receivers {
		testtree.Same(t, source, fmt.Sprint(out, "/", i, "/model"))
	}
	done := peerFields(t, sender.succeeds())
	expect(t, "receivers, and unfinished ones", [2]int{done.Receivers, done.Unfinished}, [2]int{receivers, 0})
	peers := map[string]bool{}
	for _, e := range sender.all("file") {
		peers[peerFields(t, e).Peer] = true
	}
	expect(t, "peers in file events", len(peers), receivers)
}

func TestTheSenderNamesThoseThatDidNotFinish(t *testing.T) {
	source, out := fleetTree(t, 1), tempDir(t)
	m := newMirror(t, "push")
	blocked := testtree.Write(t, out, "file", nil)
	sender := start(t, "send", source, "--ssh", m.dir+"/rsh", "--ssh-only", "--remote-warp", warp, "--to", "a:"+out+"/a", "--to", "bad:"+blocked, "--to", "b:"+out+"/b")
	sender.says(3, "1 of 3 receivers did not finish: bad")
	testtree.Same(t, source, out+"/a/model")
	testtree.Same(t, source, out+"/b/model")
	var statuses []string
	for _, e := range sender.all("peer") {
		statuses = append(statuses, peerFields(t, e).Peer+" "+e.Status)
	}
	slices.Sort(statuses)
	expect(t, "peer events", strings.Join(statuses, ", "), "a finished, b finished, bad failed")
}

// hostsInDirectories returns the flags for an ssh that starts each host's far end in a directory of its name below dir.
func hostsInDirectories(t *testing.T, dir string) []string {
	rsh := testtree.Write(t, dir, "rsh", fmt.Appendf(nil, "#!/bin/sh\nmkdir -p %[1]s/$1 && cd %[1]s/$1 && exec sh -c \"exec $2\"\n", dir))
	must(t, os.Chmod(rsh, 0o755))
	return []string{"--ssh", rsh, "--remote-warp", warp}
}

func TestHostListsAndFiles(t *testing.T) {
	h, source, dir := newHost(t), fleetTree(t, 3), tempDir(t)
	run := func(args ...string) *process {
		return launch(t, h.inside(command(slices.Concat(args, hostsInDirectories(t, dir))...)))
	}
	hosts := testtree.Write(t, dir, "hosts", []byte("\ufeff# rack\r\nn[08-09]\r\nn10:other\r\nn08\r\n"))
	sums := dir + "/sums"
	expect(t, "receivers", peerFields(t, run("send", source, "--hosts", hosts, "--to", ":in", "--checksums", sums).succeeds()).Receivers, 3)
	for _, replica := range []string{"n08/in", "n09/in", "n10/other"} {
		testtree.Same(t, source, dir+"/"+replica+"/model")
	}
	lines, err := os.ReadFile(sums)
	must(t, err)
	expect(t, "checksums", strings.Count(string(lines), "\n"), 42)

	// Each now has another part, so their entries are numbered differently.
	must(t, os.RemoveAll(dir+"/n08/in/model/d0"))
	must(t, os.Remove(dir+"/n09/in/model/weights"))
	testtree.Write(t, dir, "n09/in/model/extra", nil)
	testtree.Write(t, source, "d1/f4", []byte("changed"))
	run("sync", source, "n[08-10]:in/model", "--delete").succeeds()
	for _, host := range []string{"n08", "n09", "n10"} {
		testtree.Same(t, source, dir+"/"+host+"/in/model")
	}
	expect(t, "bytes moved again", run("sync", source, "in/model", "--hosts", testtree.Write(t, dir, "bare", []byte("n08 n09"))).counts().Moved, 0)

	expect(t, "bytes moved without DEST", run("sync", source, "--hosts", testtree.Write(t, dir, "full", []byte("n08:in/model\nn09:in/model"))).counts().Moved, 0)

	run("sync", source, "--hosts", hosts).says(2, "line 2")
	run("send", source, "--to", "n[2-1]:d").says(2, "backwards")
	run("send", source, "--hosts", hosts).says(2, "line 2")
	run("send", "-", "--to", "a,b:d").says(2, "only once")
	run("send", source, "--to", "a:d", "--receivers", "2").says(2, "--receivers")
	run("sync", "n[1-2]:d", dir+"/d").says(2, "one host")
}

func TestAFleetsSlideIsDescribedOnce(t *testing.T) {
	dir := tempDir(t)
	writeTissue(t, dir, 600, 500)
	sender := start(t, append([]string{"send", dir + "/tissue.png", "--slide", "--to", "a,b:in", "--ssh-only"}, hostsInDirectories(t, dir)...)...)
	expect(t, "descriptions", strings.Count(sender.exits(0), "tissue.warp.tiff"), 1)
	expect(t, "slide events", len(sender.all("slide")), 2)
	testtree.Same(t, dir+"/a/in/tissue.warp.tiff", dir+"/b/in/tissue.warp.tiff")
}

func TestReleasedReceiversAreServedInAFleet(t *testing.T) {
	old, h, source, out := release(t), newHost(t), fleetTree(t, 3), tempDir(t)
	sender := launch(t, h.inside(command("send", source, "--receivers", "4", "--listen", "127.0.0.1:0")))
	var running []*process
	for i, p := range []program{old, program(warp), old, program(warp)} {
		running = append(running, launch(t, h.inside(p.command("receive", "--connect", sender.address(), "--out", fmt.Sprint(out, "/", i)))))
	}
	for i, p := range running {
		p.succeeds()
		testtree.Same(t, source, fmt.Sprint(out, "/", i, "/model"))
	}
	sender.says(0, "too old to forward")
}

func TestAFleetMeetsAtARelay(t *testing.T) {
	h, source, out := newHost(t), fleetTree(t, 2), tempDir(t)
	launch(t, h.inside(exec.Command(warp, "relay", "--listen", "127.0.0.1:9000")))
	sender := launch(t, h.inside(command("send", source, "--receivers", "3", "--relay", "127.0.0.1:9000")))
	for i := range 3 {
		launch(t, h.inside(command("receive", "--relay", "127.0.0.1:9000", "--limit", "1G", "--out", fmt.Sprint(out, "/", i))))
	}
	sender.succeeds()
	for i := range 3 {
		testtree.Same(t, source, fmt.Sprint(out, "/", i, "/model"))
	}
}

// nextStep returns a checkpoint, and one in which a hundredth of the values have moved a little.
func nextStep(t *testing.T, mebibytes int) (base, next string) {
	dir, data := tempDir(t), testtree.Random(mebibytes*mebibyte, 7)
	base = testtree.Write(t, dir, "step1", data)
	for i := 0; i < len(data); i += 200 {
		data[i]++
	}
	return base, testtree.Write(t, dir, "step2", data)
}

// sendStep sends next to four receivers on loopback, of which the first withBase have the base.
func sendStep(t *testing.T, base, next string, withBase int, engine string, sendFlags ...string) (sender event, receivers []event) {
	out, send := tempDir(t), slices.Concat([]string{"send", next, "--receivers", "4", "--listen", "127.0.0.1:0", "--engine", engine}, sendFlags)
	if withBase > 0 {
		send = append(send, "--base", base)
	}
	s := start(t, send...)
	var running []*process
	for i := range 4 {
		receive := []string{"receive", "--connect", s.address(), "--out", fmt.Sprint(out, "/", i), "--engine", engine}
		if i < withBase {
			receive = append(receive, "--base", base)
		}
		running = append(running, start(t, receive...))
	}
	for i, p := range running {
		receivers = append(receivers, p.succeeds())
		testtree.Same(t, next, fmt.Sprint(out, "/", i, "/step2"))
	}
	return s.succeeds(), receivers
}

func TestAFleetGetsADifference(t *testing.T) {
	const mebibytes = 6
	base, next := nextStep(t, mebibytes)
	sender, receivers := sendStep(t, base, next, 3, "auto")
	expect(t, "the sender's delta_bytes", peerFields(t, sender).Delta, 3*mebibytes*mebibyte)
	for i, done := range receivers {
		expect(t, fmt.Sprint("delta_bytes at receiver ", i), peerFields(t, done).Delta, []int64{mebibytes * mebibyte, 0}[i/3])
	}
}
