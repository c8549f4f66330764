package main

import (
	"runtime"
	"testing"
	"time"
)

func TestRatesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		"50M": 50e6, "50m": 50e6, "50MB/s": 50e6, " 50 mb/s ": 50e6, "50MiB": 50 << 20, "50mib/S": 50 << 20, "1.5G": 15e8, "2000": 2000,
		"400Mbit": 50e6, "400 MBIT/s": 50e6, "400Mbps": 50e6, "400mbps": 50e6, "1Gbit": 125e6, "50MBps": 50e6, "500kB": 5e5, "8Mibit": 1 << 20,
		"none": 0, "None\r": 0, "0": 0, "0.0M": 0, "0.5M": 5e5,
	} {
		if got, err := parseRate(text); err != nil || got != want {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "fast", "-5M", "1,5M", "1.2.3M", "50Mb/s", "50Mb", "5X", "99999999999T", "0.5", "0.0001k"} {
		if got, err := parseRate(text); err == nil {
			t.Errorf("%q is %d", text, got)
		}
	}
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"30s": 30 * time.Second, "1H 30M": 90 * time.Minute, "1d": 24 * time.Hour, "5min": 5 * time.Minute, "1.5 Hours\r": 90 * time.Minute,
		"1d12h": 36 * time.Hour, "200ms": 200 * time.Millisecond,
		"5": 0, "-1s": 0, "soon": 0, "": 0, "0s": 0, "1h30": 0, "1 month": 0, "99999999w": 0, "1,5h": 0,
	} {
		if got, err := parseDuration(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, text := range []string{"1h30m", "1.5us", "400Mbit/s", "0.5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rate, _ := parseRate(text); rate < 0 {
			t.Errorf("%q is the rate %d", text, rate)
		}
		got, err := parseDuration(text)
		if err == nil && got <= 0 {
			t.Errorf("%q is the duration %v", text, got)
		}
		if want, goErr := time.ParseDuration(text); goErr == nil && want > time.Microsecond && want < 1e17 && (got-want).Abs() > time.Microsecond {
			t.Errorf("%q is %v, %v; want %v", text, got, err, want)
		}
	})
}

func TestLocalPaths(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the home directory is not $HOME")
	}
	t.Setenv("HOME", "/home/me")
	for typed, want := range map[string]string{"~": "/home/me", "~/got\r": "/home/me/got", "./~/got": "./~/got", "~$draft.doc": "~$draft.doc", "-": "-", "": ""} {
		if got := localPath(typed); got != want {
			t.Errorf("%q is %q", typed, got)
		}
	}
}
