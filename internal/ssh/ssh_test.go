package ssh

import (
	"bufio"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestParseTarget(t *testing.T) {
	for typed, want := range map[string]string{
		"box:": "box|", "  me@box:a b/c:d  ": "me@box|a b/c:d  ", "me@corp@box:/x": "me@corp@box|/x", "me@[fe80::1%eth0]:~": "me@fe80::1%eth0|~",
		"box:dir\r": "box|dir", "box:$HOME/d": "box|~/d", "box:${HOME}": "box|~", "box:a$b/./$USER": "box|a$b/./$USER", "box:/scratch/$USER/d": "",
		"box": "", ":dir": "", "./a:b": "", "-oProxyCommand=x:y": "", "[-F]:x": "", "fd00::1:dir": "", "ssh://box/dir": "",
		"rsync://box/module": "", "S3://bucket/key": "", "box://dir": "box|//dir", "a:/x,b:/y": "", "a:~/x me@b:~": "", "a:run,12:30/x": "a|run,12:30/x",
	} {
		host, path, err := ParseTarget(typed)
		if (err != nil) != (want == "") || err == nil && host+"|"+path != want {
			t.Errorf("%q reads as %q and %q, %v", typed, host, path, err)
		}
	}
}

func TestExpandPath(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for path, want := range map[string]string{"": ".", "-": "./-", "~": "/home/me", "~/a b": "/home/me/a b", "a/~": "a/~", "$HOME/*": "$HOME/*", "~no-such-user/x": ""} {
		if got, err := ExpandPath(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q reads as %q, %v", path, got, err)
		}
	}
}

func TestCheckNames(t *testing.T) {
	for _, c := range []struct {
		paths, names string
		ok           bool
	}{
		{"a/b/ ~/c", "b c", true}, {`C:\data\b`, "b", true}, {"a/.. b", "x b", true}, {"~ ~you/", "me you", true},
		{"d/*.json", "a.json b.json", true}, {"d/*.json", "a.sh", false}, {"*", ".ssh", false},
		{"a/b", ".bashrc", false}, {"~/b", "b .ssh", false}, {"~", "me .ssh", false},
	} {
		if err := CheckNames(strings.Fields(c.names), strings.Fields(c.paths)); (err == nil) != c.ok {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestSourcesMayBePatterns(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/a.json", "d/b.json", "d/.c.json", "d/[a].json"} {
		testtree.Write(t, ".", name, nil)
	}
	for typed, want := range map[string]string{"d/*.json": "d/[a].json d/a.json d/b.json", "d/[a].json": "d/[a].json", "*/.*": "d/.c.json", "d/*.txt": "d/*.txt"} {
		if got := filepath.ToSlash(strings.Join(ExpandSources([]string{typed}), " ")); got != want {
			t.Errorf("%s is %s", typed, got)
		}
	}
}

func TestWindowsCommandsKeepTheirBackslashes(t *testing.T) {
	for typed, want := range map[string][]string{
		`C:\Windows\System32\OpenSSH\ssh.exe -i C:\key`: {`C:\Windows\System32\OpenSSH\ssh.exe`, "-i", `C:\key`},
		`"C:\Program Files\SSH.EXE" -p 2`:               {`C:\Program Files\SSH.EXE`, "-p", "2"},
	} {
		if s, err := NewSSH("box", typed, "", nil); err != nil || !slices.Equal(s.command, want) || !s.isOpenSSH() {
			t.Errorf("%s is %+v, %v", typed, s, err)
		}
	}
}

func TestNoiseBeforeTheBanner(t *testing.T) {
	for noise, ok := range map[string]bool{
		"": true, "Welcome\r\n$": true, strings.Repeat("x", 4090): true, strings.Repeat("\x00", 5000): true, strings.Repeat("y\n", maxNoise): false,
	} {
		in := bufio.NewReader(strings.NewReader(noise + banner + "rest"))
		err := awaitBanner(in)
		if rest, _ := io.ReadAll(in); (err == nil) != ok || ok && string(rest) != "rest" {
			t.Errorf("after %d bytes: %v", len(noise), err)
		}
	}
}

func FuzzParseTarget(f *testing.F) {
	f.Add("me@[fe80::1%eth0]:$HOME/a b\r")
	f.Add("[-F]:x")
	f.Fuzz(func(t *testing.T, typed string) {
		host, _, err := ParseTarget(typed)
		if err == nil && (host == "" || host[0] == '-' || strings.ContainsAny(host, " \t\r\n")) {
			t.Errorf("ssh would not take %q, from %q, for a host", host, typed)
		}
	})
}
