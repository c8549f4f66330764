package kernels

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// make kernels opens each PTX file with the checksum of every source that went into it.
var sourceLine = regexp.MustCompile(`(?m)^// ([0-9a-f]{64})  (\S+)`)

func TestPTXIsBuiltFromTheseSources(t *testing.T) {
	modules, err := filepath.Glob("*.cu")
	if err != nil || len(modules) == 0 {
		t.Fatalf("found no modules: %v", err)
	}
	for _, module := range append(modules, "bench/variants.cu") {
		name := strings.TrimSuffix(module, ".cu") + ".ptx"
		sources := sourceLine.FindAllSubmatch(read(t, name), -1)
		if len(sources) == 0 {
			t.Errorf("%s names no sources: run make kernels", name)
		}
		for _, source := range sources {
			if sum := sha256.Sum256(read(t, string(source[2]))); fmt.Sprintf("%x", sum) != string(source[1]) {
				t.Errorf("%s is older than %s: run make kernels", name, source[2])
			}
		}
	}
}

// read undoes the line ends that a checkout on Windows may have added.
func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}
