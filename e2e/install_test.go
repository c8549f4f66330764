package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// A bareHost is a home directory and a PATH without warp, which a stand-in for ssh runs commands in.
type bareHost struct {
	t         *testing.T
	home, ssh string
}

func newBareHost(t *testing.T) bareHost {
	h := bareHost{t: t, home: filepath.Join(t.TempDir(), "a home")}
	for _, tool := range []string{"uname", "mkdir", "cat", "rm", "chmod", "mv", "sha256sum"} {
		needs(t, tool)
		h.script("bin/"+tool, `PATH='`+os.Getenv("PATH")+`'; exec "$(command -v `+tool+`)" "$@"`)
	}
	h.script("bin/sh", `exec /bin/sh "$@"`)
	h.ssh = h.script("login", fmt.Sprintf(`exec env -i HOME='%s' PATH='%[1]s/bin' /bin/sh -c "$2"`, h.home))
	return h
}

func (h bareHost) script(name, line string) string {
	path := testtree.Write(h.t, h.home, name, []byte("#!/bin/sh\n"+line+"\n"))
	must(h.t, os.Chmod(path, 0o755))
	return path
}

func (h bareHost) copies() []string {
	paths, _ := filepath.Glob(h.home + "/.cache/warp/*")
	return paths
}

func (h bareHost) send(file cargo) *process {
	return launch(h.t, newHost(h.t).inside(command("send", file.source, "--to", "box:"+file.out, "--ssh", h.ssh, "--install")))
}

func TestInstallCopiesTheProgramOnceAndReplacesADamagedCopy(t *testing.T) {
	h := newBareHost(t)
	want := fmt.Sprintf("%s/.cache/warp/warp-%x", h.home, sha256.Sum256([]byte(readText(t, warp))))
	run := func(installs bool) {
		t.Helper()
		file := newCargo(t, 1000)
		sender := h.send(file)
		file.arrives("", sender)
		said := strings.Contains(fmt.Sprint(sender.all("notice")), "installed warp")
		if copies := h.copies(); said != installs || len(copies) != 1 || copies[0] != want || readText(t, want) != readText(t, warp) {
			t.Fatalf("the cache holds %q, and the notices are %+v", copies, sender.all("notice"))
		}
	}
	h.script("bin/warp", "exit 2") // as one without sync does
	run(true)
	run(false)
	must(t, os.Remove(want))
	h.script(strings.TrimPrefix(want, h.home), "exit 0")
	run(true)
}

func TestInstallRefusesAndLeavesNothing(t *testing.T) {
	for want, breakHost := range map[string]func(bareHost){
		"the platforms differ": func(h bareHost) { h.script("bin/uname", "echo Plan9 mips") },
		"SHA-256":              func(h bareHost) { h.script("bin/cat", "/bin/cat; echo damage") },
		"cannot install":       func(h bareHost) { testtree.Write(t, h.home, ".cache", nil) },
	} {
		h := newBareHost(t)
		breakHost(h)
		if message := h.send(newCargo(t, 1)).exits(1); !strings.Contains(message, want) || len(h.copies()) > 0 {
			t.Errorf("want %q; the cache holds %q: %s", want, h.copies(), message)
		}
	}
}
