package e2e

import (
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestASecondReceiverIsToldThatTheCodeIsInUse(t *testing.T) {
	t.Parallel()
	file := newCargo(t, slowSize)
	sender, first := startPair(t, []string{file.source, "--limit", "100k"}, "--out", file.out)
	first.await("progress", func(e event) bool { return e.Phase != "waiting" })
	second := start(t, "receive", "--connect", sender.address(), "--out", tempDir(t), "--timeout", "1m")
	if message := second.exits(1); !strings.Contains(message, "in use") || second.await("error", nil).Kind != "code_in_use" {
		t.Error(message)
	}
}

func TestACopiedCodePairs(t *testing.T) {
	for name, copied := range map[string]string{
		"byte-order mark":  "\ufeff" + code,
		"zero-width space": strings.Replace(code, "-", "-\u200b", 1),
		"quotes":           `"` + code + `"`,
		"its variable":     "WARP_CODE=" + code,
	} {
		t.Run(name, func(t *testing.T) {
			file := newCargo(t, 10)
			sender, receiver := startPair(t, []string{file.source}, copied, "--out", file.out)
			file.arrives("", receiver, sender)
		})
	}
}

func TestDurationsAndRatesAsPeopleTypeThem(t *testing.T) {
	for _, flag := range []string{"--timeout=1d", "--timeout=5min", "--limit=none"} {
		t.Run(flag, func(t *testing.T) {
			file := newCargo(t, 10)
			sender, receiver := startPair(t, []string{file.source, flag}, "--out", file.out)
			file.arrives("", receiver, sender)
		})
	}
}

func TestAnExclusionMayBeOneOfThePaths(t *testing.T) {
	source := tempDir(t)
	secret, kept := testtree.Write(t, source, "key.pem", []byte("secret")), testtree.Write(t, source, "kept", nil)
	_, receiver := startPair(t, []string{secret, kept, "--exclude", secret}, "--out", tempDir(t))
	if receiver.succeeds(); len(receiver.all("file")) != 1 || receiver.await("file", nil).Path != "kept" {
		t.Errorf("%+v arrived", receiver.all("file"))
	}
}

func TestAnExclusionMatchesAsItWasMeant(t *testing.T) {
	source := tempDir(t) + "/tree"
	secret := testtree.Write(t, source, "key[1].pem", []byte("secret"))
	testtree.Write(t, source, "kept", nil)
	for name, pattern := range map[string]string{
		"absolute path":   secret,
		"brackets":        "key[1].pem",
		"carriage return": "*.pem\r",
		"leading blank":   " *.pem",
	} {
		t.Run(name, func(t *testing.T) {
			_, receiver := startPair(t, []string{source, "--exclude", pattern}, "--out", tempDir(t))
			if receiver.succeeds(); len(receiver.all("file")) != 1 {
				t.Errorf("%+v arrived", receiver.all("file"))
			}
		})
	}
}
