package testtree

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// GoSource returns that many mebibytes of real source text, each from another place in Go's own
// source. On a host without Go, GOROOT names a copy of some of it; without that the test is skipped.
func GoSource(t testing.TB, mebibytes int) (source []byte) {
	t.Helper()
	root := os.Getenv("GOROOT")
	if root == "" {
		output, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
		if err != nil {
			t.Skipf("Go's source was not found: %v", err)
		}
		root = string(bytes.TrimSpace(output))
	}
	tree := os.DirFS(filepath.Join(root, "src"))
	var names []string
	Must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(name) == ".go" {
			names = append(names, name)
		}
		return err
	}))
	for i := range mebibytes {
		end := (i + 1) << 20
		for next := i * len(names) / mebibytes; len(source) < end; next++ {
			text, err := fs.ReadFile(tree, names[next%len(names)])
			Must(t, err)
			source = append(source, text...)
		}
		source = source[:end]
	}
	return source
}
