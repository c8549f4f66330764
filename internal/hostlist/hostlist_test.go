package hostlist

import (
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/protocol"
)

func TestExpand(t *testing.T) {
	for place, want := range map[string]string{
		"box:/d":                    "box:/d",
		"box:a[1-2],b":              "box:a[1-2],b",
		"./a[1-2]:b":                "./a[1-2]:b",
		"node[08-11]:/d":            "node08:/d node09:/d node10:/d node11:/d",
		"n[9-10,3]:":                "n9: n10: n3:",
		"n[ 1 - 2, 5 ]:d":           "n1:d n2:d n5:d",
		"me@r[1-2]n[1-2].lan:d:e":   "me@r1n1.lan:d:e me@r1n2.lan:d:e me@r2n1.lan:d:e me@r2n2.lan:d:e",
		"a, me@b,c,you@d:x":         "a:x me@b:x me@c:x you@d:x",
		"10.0.0.[1-2]:d":            "10.0.0.1:d 10.0.0.2:d",
		"[fe80::1%eth0]:d":          "[fe80::1%eth0]:d",
		"me@[::1],[2001:db8::2]:/d": "me@[::1]:/d me@[2001:db8::2]:/d",
	} {
		if got, err := Expand(place); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %s", place, got, err, want)
		}
	}
}

func TestExpandNamesTheCause(t *testing.T) {
	for place, want := range map[string]string{
		"n[3-1]:d":             "backwards",
		"n[a-c]:d":             "no range",
		"n[]:d":                "no range",
		"a:/x,b:/y":            "several places",
		"n[1-3:d":              "bracket",
		"a,,b:d":               "empty",
		"a,-oProxyCommand=x:d": "no host's name",
		"n[0-1024]:d":          "more than 1024",
		"n[1-40]x[1-40]:d":     "more than 1024",
		"n[1-999999999]:d":     "more than 1024",
	} {
		if got, err := Expand(place); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want an error with %q", place, got, err, want)
		}
	}
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	want := []string{"a1:/d", "a2:/d", "b:/d"}
	for _, text := range []string{
		"a1\na2\nb",
		"\ufeffa1\r\na2\r\nb\r\n\r\n",
		"a1\ra2\rb\r",
		"\xff\xfea\x001\x00\r\x00\n\x00a\x002\x00\r\x00\n\x00b\x00",
		"# the rack\n  a[1-2]  # two\n\n\tb\u00a0\n",
		"a1 a2\tb\n",
		"a[1, 2], b,\n",
		"a1 slots=8\na1 slots=8\na2 slots=4 max_slots=8\nb\n",
		"\"a1\"\n'a2'\nb:/d \n",
	} {
		if got, err := Read(strings.NewReader(text), "/d"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	got, err := Read(strings.NewReader("me@a:/my dir\n2001:db8::1\n"), "x")
	if want := []string{"me@a:/my dir", "[2001:db8::1]:x"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"# none\n":                  "no host",
		"a:d\nb\n":                  `line 2: "b" has no directory`,
		"a:x b:y\n":                 "several places",
		"a:2222\n":                  "port",
		"a\x00b:d":                  "no host's name",
		"a[1-600]:d\nb[1-600]:d":    "more than 1024",
		strings.Repeat("\n", 2<<20): "larger than",
	} {
		if got, err := Read(strings.NewReader(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %q, %v; want an error with %q", text, got, err, want)
		}
	}
}

// No place that a file yields is an option to ssh, or a list that would expand again.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a[1-3,07]b[1-2] c\r\n", "me@[::1]:/d # x", "\xff\xfea\x00", "a,b:c slots=2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if places, _ := Expand(text); len(places) > protocol.MaxReceivers {
			t.Fatalf("%d places", len(places))
		}
		places, _ := Read(strings.NewReader(text), "d")
		if len(places) > protocol.MaxReceivers {
			t.Fatalf("%d places", len(places))
		}
		for _, place := range places {
			if again, err := Expand(place); err != nil || !slices.Equal(again, []string{place}) || place[0] == '-' {
				t.Fatalf("%q expands to %q, %v", place, again, err)
			}
		}
	})
}
