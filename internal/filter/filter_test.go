package filter

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// tree is in the order of a walk. Directories end with a slash.
var tree = strings.Fields(`a.json a.log keep.log photo[1].jpg photo1.jpg
	cache/ cache/c.json cache/deep/ cache/deep/keep.log sub/ sub/b.json sub/b.log sub/cache`)

// walk returns the files that f selects.
func walk(f *Filter, root string) string {
	var files []string
	skipped := "\x00"
	for _, entry := range tree {
		path, isDir := strings.CutSuffix(entry, "/")
		switch excluded := strings.HasPrefix(entry, skipped) || f.Excludes(root+path, isDir); {
		case excluded && isDir && !strings.HasPrefix(entry, skipped):
			skipped = entry
		case !excluded && !isDir:
			files = append(files, path)
		}
	}
	return strings.Join(files, " ")
}

func mustNew(t *testing.T, rules Rules, name string) *Filter {
	t.Helper()
	f, err := New(rules, []Root{{"/data/src/", name}, {"src", name}})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

type list = []string

func TestRulesSelect(t *testing.T) {
	const jsons = "a.json cache/c.json sub/b.json"
	for _, test := range []struct {
		rules Rules
		want  string
	}{
		{Rules{Exclude: list{"*.log", "*.jpg", "cache/"}}, "a.json sub/b.json sub/cache"},
		{Rules{Include: list{"*.json"}}, jsons},
		{Rules{Include: list{"*/", "*.json"}, Exclude: list{"*"}}, jsons},
		{Rules{Include: list{"*.json"}, Exclude: list{"*", "cache", "a.json"}}, "sub/b.json"},
		{Rules{Include: list{"sub"}}, "sub/b.json sub/b.log sub/cache"},
		{Rules{Include: list{"/sub/***"}, Exclude: list{"*"}}, "sub/b.json sub/b.log sub/cache"},
		{Rules{Include: list{"keep.log"}, Exclude: list{"*.log", "*.j*", "cache"}}, "keep.log"},
		{Rules{Include: list{"cache/deep/keep.log"}, Exclude: list{"cache", "sub", "/*.*"}}, "cache/deep/keep.log"},
		{Rules{Files: list{"./a.log", `sub\b.json `, "cache/deep/", "/data/src/a.json"}}, "a.json a.log cache/deep/keep.log sub/b.json"},
		{Rules{Files: list{"src/a.log", "./src/sub/b.log"}}, "a.log sub/b.log"},
		{Rules{Files: list{"."}, Exclude: list{"*.*"}}, "sub/cache"},
		{Rules{Files: list{"photo[1].jpg"}}, "photo[1].jpg"},
		{Rules{Files: list{}}, ""},
	} {
		f := mustNew(t, test.rules, "")
		if got := walk(f, ""); got != test.want || f.Notices() != nil || f.Missing() != nil {
			t.Errorf("%q selects %q, want %q; notices %q, missing %q", test.rules, got, test.want, f.Notices(), f.Missing())
		}
	}
}

func TestPatternsMatchAsTheyWereMeant(t *testing.T) {
	for glob, path := range map[string]string{
		"/data/src/sub/b.log": "sub/b.log", "./src/sub/*.log": "sub/b.log", `sub\b.log`: "sub/b.log", `sub\*.log`: "sub/b.log",
		"b.log\r": "sub/b.log", "\tb.log": "sub/b.log", "photo[1].jpg": "photo[1].jpg", `photo\[1\].jpg`: "photo[1].jpg", `cache\`: "cache/c.json",
	} {
		for name, root := range map[string]string{"": "", "as": "as/"} {
			f := mustNew(t, Rules{Exclude: list{glob}}, name)
			if got := strings.Fields(walk(f, root)); slices.Contains(got, path) || !slices.Contains(got, "a.log") || f.Notices() != nil {
				t.Errorf("%q under %q leaves %q, with notices %q", glob, name, got, f.Notices())
			}
		}
	}
}

func TestWhatMatchedNothingIsNamed(t *testing.T) {
	f := mustNew(t, Rules{Exclude: list{"*.log", "a.log", "!keep.log", "cache/"}, Include: list{"*.bin"}, Files: list{".", "gone", "../a.log", "cache/c.json"}}, "")
	walk(f, "")
	want := list{`--exclude "!keep.log" matched nothing in the source; for an exception, use --include`, `--include "*.bin" matched nothing in the source`}
	if got := f.Notices(); !slices.Equal(got, want) {
		t.Errorf("notices %q", got)
	}
	if got := f.Missing(); !slices.Equal(got, list{"gone", "../a.log"}) {
		t.Errorf("missing %q", got)
	}
	if got := walk(mustNew(t, Rules{Files: list{"src", "a.log"}}, ""), ""); got != "a.log" {
		t.Errorf("a line that happens to be the root's name selects %q", got)
	}
	if _, err := New(Rules{Include: list{"[a"}}, nil); err == nil {
		t.Error("a broken pattern is accepted")
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	const text = "# logs\r\n*.log\r\n\r\n- é/\r\n!keep.log\r\n+ b.log"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, utf16, strings.ReplaceAll(text, "\r", ""), strings.ReplaceAll(text, "\r\n", "\x00")} {
		exclude, include, err := ReadPatterns(strings.NewReader(saved))
		if err != nil || !slices.Equal(exclude, list{"*.log", "é/"}) || !slices.Equal(include, list{"keep.log", "b.log"}) {
			t.Errorf("%q gives %q and %q, %v", saved, exclude, include, err)
		}
	}
	if paths, _ := ReadPaths(strings.NewReader("#a\n\xff\x00b\x00")); !slices.Equal(paths, list{"#a\n\xff", "b"}) {
		t.Errorf("paths %q", paths)
	}
}

func FuzzLists(f *testing.F) {
	f.Add([]byte("*.log\r\n!keep.log\n+ {a,b/c}/d\n/data/src/sub\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = data[:min(len(data), 40)] // doublestar backtracks
		exclude, include, _ := ReadPatterns(bytes.NewReader(data))
		files, _ := ReadPaths(bytes.NewReader(data))
		filter, err := New(Rules{Exclude: exclude, Include: include, Files: files}, []Root{{"/data/src", ""}})
		if err != nil {
			return
		}
		if first, second := walk(filter, ""), walk(filter, ""); first != second {
			t.Fatalf("one walk selects %q, and the next %q", first, second)
		}
	})
}
