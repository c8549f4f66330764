package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

const throughSSH = `^through ssh to box over TCP$`

// A login is an OpenSSH server on far, which near's configuration calls box.
type login struct {
	near, far *host
	dir, home string
}

func newLogin(near, far *host, address string) login {
	t := far.t
	needs(t, "ssh", "ssh-keygen", "/usr/sbin/sshd")
	l := login{near, far, t.TempDir(), tempDir(t)}
	testtree.Write(t, l.dir, "sshd_config", fmt.Appendf(nil,
		"HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nPidFile none\nStrictModes no\nSetEnv HOME=%s PATH=%s:/usr/bin:/bin\n",
		l.dir, l.home, filepath.Dir(warp)))
	testtree.Write(t, l.dir, "config", fmt.Appendf(nil,
		"Host box\nHostName %s\nHost *\nIdentityFile %[2]s/user\nIdentityAgent none\nUserKnownHostsFile %[2]s/known\nBatchMode yes\nRequestTTY force\n", address, l.dir))
	far.run(`cd %[1]s; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; echo "* $(cat host.pub)" >known
		mkdir -p /run/sshd; /usr/sbin/sshd -f %[1]s/sshd_config -E %[1]s/log
		for i in $(seq 1000); do ss -Hltn sport 22 | grep -q . && break; sleep 0.02; done`, l.dir)
	return l
}

func newLANLogin(t testing.TB) login {
	near, far := newLAN(t)
	return newLogin(near, far, "10.0.0.2")
}

func (l login) command(args ...string) *exec.Cmd {
	return l.near.inside(command(append(args, "--ssh", "ssh -F '"+l.dir+"/config'")...))
}

func (l login) start(args ...string) *process { return launch(l.near.t, l.command(args...)) }

func onlyPort22(l login) {
	l.far.filter("input", "tcp dport 22 accept", "meta l4proto { tcp, udp } drop")
	l.far.filter("output", "tcp sport 22 accept", "meta l4proto { tcp, udp } drop")
}

func TestSSHFindsTheBestPath(t *testing.T) {
	for name, c := range map[string]struct {
		block func(login)
		path  string
	}{
		"open": {func(login) {}, `^direct to 10\.0\.0\.2:\d+ over`},
		"near takes no connections": {func(l login) { l.near.filter("input", "ct state new meta l4proto { tcp, udp } drop") },
			`^direct to 10\.0\.0\.2:9277 over`},
		"far takes only ssh": {func(l login) {
			l.far.filter("input", "tcp dport 22 accept", "ct state new meta l4proto { tcp, udp } drop")
		}, `^direct to 10\.0\.0\.2:\d{5} over`},
		"UDP blocked":  {func(l login) { l.far.filter("input", "meta l4proto udp drop") }, `^direct to .* over TCP$`},
		"only port 22": {onlyPort22, throughSSH},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, pushed, pulled := newLANLogin(t), newCargo(t, 8*mebibyte), newCargo(t, 8*mebibyte)
			c.block(l)
			goesBy(t, c.path, func() event {
				pushed.out = tempDir(t)
				return pushed.arrives("", l.start("send", pushed.source, "--to", "box:"+pushed.out))
			})
			goesBy(t, c.path, func() event {
				pulled.out = tempDir(t)
				return pulled.arrives("", l.start("receive", "--from", "box:"+pulled.source, "--out", pulled.out))
			})
		})
	}
}

func TestSSHPathsStayText(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 1000)
	const odd = `a b/it's "$HOME" $(touch x) *;` + "`id`\n\xe9"
	file.out = filepath.Join(l.home, odd)
	file.arrives("", l.start("send", file.source, "--to", "root@box:~/"+odd))
	file.out = tempDir(t)
	file.arrives("", l.start("receive", "--from", "box:~/"+odd+"/file", "--out", file.out))
}

func TestSSHOptionsReachTheFarEnd(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 1000)
	testtree.Write(t, file.out, "file", []byte("differs"))
	l.start("send", file.source, "--to", "box:"+file.out).exits(3)
	file.arrives("", l.start("send", file.source, "--to", "box:"+file.out, "--overwrite"))

	testtree.Write(t, l.home, "tree/kept", []byte(strings.Repeat("text", mebibyte)))
	testtree.Write(t, l.home, "tree/left.tmp", nil)
	done := l.start("receive", "--from", "box:~/tree", "--from", "box:"+file.source, "--out", tempDir(t), "--exclude", "*.tmp", "--codec", "none").succeeds()
	if done.Files != 2 || done.WireBytes < done.Bytes {
		t.Errorf("%+v", done)
	}
}

func TestSSHErrorsNameTheCause(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 1)
	for _, c := range []struct {
		status     int
		kind, want string
		args       []string
	}{
		{1, "not_installed", "install it there with", []string{"send", file.source, "--to", "box:x", "--remote-warp", "~/no such/warp"}},
		{1, "login", "Permission denied", []string{"send", file.source, "--to", "no-such-user@box:x"}},
		{1, "not_found", `box: cannot send "/missing"`, []string{"receive", "--from", "box:/missing"}},
		{1, "peer", "as the destination", []string{"send", file.source, "--to", "box:" + file.source + "/below"}},
		{2, "usage", "box: unknown codec", []string{"receive", "--from", "box:" + file.source, "--codec", "zip"}},
		{2, "usage", "write HOST:PATH", []string{"send", file.source, "--to", "box"}},
		{2, "usage", "needs --to", []string{"send", file.source}},
	} {
		p := l.start(c.args...)
		if message := p.exits(c.status); !strings.Contains(message, c.want) || p.await("error", nil).Kind != c.kind {
			t.Errorf("%v: %s", c.args, p.await("error", nil).line)
		}
	}
}

func TestSSHThroughAJumpHostAndANoisyLogin(t *testing.T) {
	t.Parallel()
	near, jump := newLAN(t)
	far, file := newHost(t), newCargo(t, mebibyte)
	wire(jump, "10.0.1.1/24", far, "10.0.1.2/24")
	l := newLogin(near, far, "10.0.1.2\nProxyJump 10.0.0.2")
	jump.run("/usr/sbin/sshd -f %[1]s/sshd_config -E %[1]s/log; for i in $(seq 1000); do ss -Hltn sport 22 | grep -q . && break; sleep 0.02; done", l.dir)
	must(t, os.Chmod(testtree.Write(t, l.home, "my warp", []byte("#!/bin/sh\nprintf 'Welcome\\n$ '\nexec warp \"$@\"\n")), 0o755))
	file.arrives(throughSSH, l.start("send", file.source, "--to", "box:"+file.out, "--remote-warp", "~/my warp"))
}

func TestSSHResumesWhenItsConnectionBreaks(t *testing.T) {
	for path, block := range map[string]func(login){"": func(login) {}, throughSSH: onlyPort22} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			l, file := newLANLogin(t), newCargo(t, slowSize)
			block(l)
			sender := l.start("send", file.source, "--to", "box:"+file.out, slowly)
			sender.underWay()
			if commands := l.far.run("for pid in $(ip netns pids %s); do tr '\\0' ' ' </proc/$pid/cmdline || :; echo; done", l.far.name); !strings.Contains(commands, "\nwarp far-end \n") {
				t.Errorf("the far end has other arguments: %s", commands)
			}
			l.near.run("kill -KILL $(cat /proc/%d/task/*/children)", sender.cmd.Process.Pid)
			file.resumes(path, sender)
		})
	}
}

func TestSSHResumesWhenRunAgain(t *testing.T) {
	for path, block := range map[string]func(login){"": func(login) {}, throughSSH: onlyPort22} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			l, file := newLANLogin(t), newCargo(t, slowSize)
			block(l)
			pull := []string{"receive", "--from", "box:" + file.source, "--out", file.out}
			receiver := l.start(append(pull, slowly)...)
			receiver.underWay()
			receiver.kill()
			// The far end must not outlast the near one.
			l.far.run(`for i in $(seq 3000); do for pid in $(ip netns pids %s); do cat /proc/$pid/comm || :; done | grep -qx warp || exit 0; sleep 0.02; done; exit 1`, l.far.name)
			file.resumes(path, l.start(pull...))
		})
	}
}

func TestSSHTakesOverFromADirectPathThatDies(t *testing.T) {
	t.Parallel()
	l, file := newLANLogin(t), newCargo(t, slowSize)
	sender := l.start("send", file.source, "--to", "box:"+file.out, slowly)
	sender.underWay()
	onlyPort22(l)
	file.arrives("^through ssh", sender)
}

func TestSSHStreamsWithAnAgent(t *testing.T) {
	l, file := newLANLogin(t), newCargo(t, 3*mebibyte)
	needs(t, "ssh-agent", "ssh-add")
	l.near.run(`cd %s; sed -i /IdentityAgent/d config; eval "$(ssh-agent -a $PWD/agent)"; ssh-add -q user; rm user`, l.dir)
	l.near.run(`PATH=%s:$PATH; ssh="ssh -F %s/config"; export SSH_AUTH_SOCK=%[2]s/agent
		warp send - --name piped --to box:~ --ssh "$ssh" <%s
		warp receive --from box:~/piped --out - --ssh "$ssh" >%s/file`, filepath.Dir(warp), l.dir, file.source, file.out)
	l.near.run("cmp %s %s/file", file.source, file.out)
}
