package source

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestGlanceSeesShardsButWalksNoTree(t *testing.T) {
	dir := t.TempDir()
	for path, size := range map[string]int{"one": 1, "model/a": 10, "model/b": 100, "model/deeper/c": 1000} {
		testtree.Write(t, dir, path, make([]byte, size))
	}
	for i := range 2 * glanceEntries {
		testtree.Write(t, dir, fmt.Sprint("many/", i), make([]byte, 1))
	}
	for want, paths := range map[int64][]string{
		111:               {filepath.Join(dir, "one"), filepath.Join(dir, "model"), filepath.Join(dir, "absent"), StreamPath},
		glanceEntries - 1: {filepath.Join(dir, "many")},
	} {
		tree, err := New(paths, Options{StreamName: "stdin"})
		testtree.Must(t, err)
		if got := tree.Glance(); got != want {
			t.Errorf("%v: %d bytes, want %d", paths, got, want)
		}
	}
}
