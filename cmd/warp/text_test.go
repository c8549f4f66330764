package main

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/warp/warp/transfer"
)

func TestRatesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		"50M": 50e6, "50m": 50e6, "50MB/s": 50e6, " 50 mb/s ": 50e6, "50MiB": 50 << 20, "50mib/S": 50 << 20, "1.5G": 15e8, "2000": 2000,
		"400Mbit": 50e6, "400 MBIT/s": 50e6, "400Mbps": 50e6, "400mbps": 50e6, "1Gbit": 125e6, "50MBps": 50e6, "500kB": 5e5, "8Mibit": 1 << 20,
	} {
		if got, err := parseRate(text); err != nil || got != want {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "fast", "-5M", "1,5M", "1.2.3M", "50Mb/s", "50Mb", "5X", "99999999999T"} {
		if got, err := parseRate(text); err == nil {
			t.Errorf("%q is %d", text, got)
		}
	}
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{"30s": 30 * time.Second, "1H 30M": 90 * time.Minute, "5": 0, "-1s": 0, "soon": 0} {
		if got, err := parseDuration(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for text, want := range map[string]string{"naïve 名前": "naïve 名前", "a\nb": `a\nb`, "\x1b[2J": `\x1b[2J`, "\xe9": `\xe9`, "\u009b\u202e": `\u009b\u202e`} {
		if got := printable(text); got != want {
			t.Errorf("%q prints as %s", text, got)
		}
	}
	for text, want := range map[string]string{"12-lemon": "12-lemon", "a$(b)c": `'a$(b)c'`, "it's": `'it'\''s'`, "[::1]:9": `'[::1]:9'`} {
		if got := shellWord(text); got != want {
			t.Errorf("%q is quoted as %s", text, got)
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
