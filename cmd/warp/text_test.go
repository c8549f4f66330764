package main

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/warp/warp/transfer"
)

func TestNamesStayText(t *testing.T) {
	for text, want := range map[string]string{"naïve 名前": "naïve 名前", "a\nb": `a\nb`, "\x1b[2J": `\x1b[2J`, "\xe9": `\xe9`, "\u009b\u202e": `\u009b\u202e`} {
		if got := printable(text); got != want {
			t.Errorf("%q prints as %s", text, got)
		}
	}
}

func TestProgressFitsTheTerminal(t *testing.T) {
	p := transfer.Progress{Phase: "transferring", Bytes: 250e6, TotalBytes: 1e9, MovedBytes: 250e6, WireBytes: 170e6}
	for width := 1; width < 150; width++ {
		if line := progressLine(p, 50e6, width); utf8.RuneCountInString(line) > width {
			t.Errorf("%q is wider than %d", line, width)
		}
	}
	if line := progressLine(p, 50e6, 79); line != "[====               ]  25%  50 MB/s  15s left  250 MB of 1.0 GB  1.47×" {
		t.Errorf("at 80 columns: %q", line)
	}
	if line := progressLine(p, 50e6, 39); !strings.Contains(line, "25%  50 MB/s  15s left") {
		t.Errorf("at 40 columns: %q", line)
	}
}

func TestBarsRunFromEmptyToFull(t *testing.T) {
	for done, want := range map[int64]string{0: "[          ]", 1: "[          ]", 500: "[=====     ]", 1000: "[==========]", 2000: "[==========]"} {
		if got := renderBar(done, 1000, 10); got != want {
			t.Errorf("%d of 1000 is %q", done, got)
		}
	}
}
