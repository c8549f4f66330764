package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestSSHResumesAfterTheLinkFlaps(t *testing.T) {
	t.Parallel()
	l, file := newLANLogin(t), newCargo(t, slowSize)
	sender := l.start("send", file.source, "--to", "box:"+file.out, slowly)
	sender.underWay()
	l.near.run("ip link set eth0 down; sleep 10; ip link set eth0 up")
	file.arrives("", sender)
	var said []string
	for _, notice := range sender.all("notice") {
		if strings.HasPrefix(notice.Message, "ssh: ") && slices.Contains(said, notice.Message) {
			t.Errorf("%q was said again", notice.Message)
		}
		said = append(said, notice.Message)
	}
}

func TestSSHStopsLoggingInOnceItsKeyIsRevoked(t *testing.T) {
	t.Parallel()
	l, file := newLANLogin(t), newCargo(t, slowSize)
	sender := l.start("send", file.source, "--to", "box:"+file.out, "--limit=100k")
	sender.await("progress", func(e event) bool { return e.Phase != "waiting" })
	must(t, os.Remove(l.dir+"/user.pub"))
	l.near.run("kill -KILL $(cat /proc/%d/task/*/children)", sender.cmd.Process.Pid)
	sender.exits(1)
	if failure := sender.await("error", nil); failure.Kind != "login" || !strings.Contains(failure.Message, "Permission denied") {
		t.Errorf("%s", failure.line)
	}
	if refused := strings.Count(readText(t, l.dir+"/log"), "authenticating user"); refused > 3 {
		t.Errorf("%d logins were refused", refused)
	}
}

func TestSSHOnlyOpensNoPort(t *testing.T) {
	t.Parallel()
	l, file := newLANLogin(t), newCargo(t, slowSize)
	sender := l.start("send", file.source, "--to", "box:"+file.out, "--ssh-only", slowly)
	sender.underWay()
	for _, h := range []*host{l.near, l.far} {
		if sockets := h.run("ss -Hantup"); strings.Contains(sockets, `"warp"`) {
			t.Errorf("warp has sockets:\n%s", sockets)
		}
	}
	file.arrives(throughSSH, sender)
}

func TestSSHKeepsToTheChosenInterface(t *testing.T) {
	t.Parallel()
	l := newLANLogin(t)
	wire(l.near, "10.0.1.1/24", l.far, "10.0.1.2/24")
	file := newCargo(t, mebibyte)
	goesBy(t, `^direct to 10\.0\.1\.2:`, func() event {
		file.out = tempDir(t)
		return file.arrives(`^direct to 10\.0\.1\.2:|^through ssh`, l.start("send", file.source, "--to", "box:"+file.out, "--interface", "eth1"))
	})
	if message := l.start("send", file.source, "--to", "box:"+file.out, "--interface", "ib0").exits(2); !strings.Contains(message, "choose from lo, ") {
		t.Error(message)
	}
}

func TestSSHFetchesWhatAPatternMatches(t *testing.T) {
	l, out := newLANLogin(t), tempDir(t)
	for _, name := range []string{"a.json", "b.json", "c.txt"} {
		testtree.Write(t, l.home, "dir/"+name, []byte(name))
	}
	l.start("receive", "--from", "box:$HOME/dir/*.json\r", "--out", out).succeeds()
	if got, _ := filepath.Glob(out + "/*"); !slices.Equal(got, []string{out + "/a.json", out + "/b.json"}) {
		t.Errorf("%q arrived", got)
	}
}

func TestSSHAdviceNamesOneCommand(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 1000)
	testtree.Write(t, file.out, "file", []byte("differs"))
	if message := l.start("send", file.source, "--to", "box:"+file.out).exits(3); !strings.Contains(message, "; --overwrite replaces it") {
		t.Error(message)
	}
}

func TestAFullDiskHasItsKindAcrossSSH(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 8*mebibyte)
	script := "#!/bin/sh\nexec unshare -m sh -c 'mount -t tmpfs -o size=1m none \"$0\" && exec warp far-end' " + file.out + "\n"
	must(t, os.Chmod(testtree.Write(t, l.home, "warp-on-a-small-disk", []byte(script)), 0o755))
	sender := l.start("send", file.source, "--to", "box:"+file.out, "--remote-warp", "~/warp-on-a-small-disk")
	if sender.exits(1); sender.await("error", nil).Kind != "no_space" {
		t.Errorf("%s", sender.await("error", nil).line)
	}
}
