package tensor

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func list(file []byte) ([]Tensor, error) { return List(bytes.NewReader(file), int64(len(file))) }

// describe gives each tensor with its first bytes.
func describe(t *testing.T, file []byte) (lines []string) {
	t.Helper()
	tensors, err := list(file)
	testtree.Must(t, err)
	for _, x := range tensors {
		lines = append(lines, fmt.Sprintf("%s %s %v %d %x", x.Name, x.DType, x.Shape, x.Length, file[x.Offset:][:min(x.Length, 4)]))
	}
	return lines
}

func safetensors(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func entry(name string, from, to int64) string {
	return fmt.Sprintf(`%q:{"dtype":"U8","shape":[%d],"data_offsets":[%d,%d]}`, name, to-from, from, to)
}

func zipped(pickle string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{"x/data.pkl": pickle, "x/data/0": "abcd"} {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = w.Write([]byte(content)) // to memory
	}
	archive.Close()
	return file.Bytes()
}

func TestSafetensorsAreListedByPlace(t *testing.T) {
	file := safetensors(`{"__metadata__":{"a":"b"},`+entry("second", 2, 5)+","+entry("empty", 0, 0)+","+entry("first", 0, 2)+"}  ", "abcde")
	if got, want := describe(t, file), []string{"first U8 [2] 2 6162", "second U8 [3] 3 636465"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFilesThatPyTorchSaved(t *testing.T) {
	state := []string{
		"model.weight BF16 [2 3] 12 0000803f", "model.fp8 F8_E4M3 [4] 4 38383838",
		"optimizer.state.0.exp_avg F32 [5] 20 0000803f", "losses.0 F16 [1] 2 003c",
	}
	for name, want := range map[string][]string{"protocol2": state, "protocol5": state, "module": {"state._parameters.weight.0 F32 [2 3] 24"}} {
		file, err := os.ReadFile("testdata/" + name + ".pt")
		testtree.Must(t, err)
		if got := describe(t, file); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	one := func(entry string) []byte { return safetensors("{"+entry+"}", "abcde") }
	for cause, files := range map[string][][]byte{
		"neither":          {nil, []byte("plain text, long enough"), bytes.ReplaceAll(zipped("N."), []byte("data.pkl"), []byte("notes.md"))},
		"exceeds the file": {[]byte("\xff\xff\xff\xff\xff\xff\xff\xff{}"), []byte("\x03\x00\x00\x00\x00\x00\x00\x00{}")},
		"EOF":              {safetensors(`{"a":{`, "")},
		"outside the file": {one(entry("a", 0, 6)), one(entry("a", -1, 1)), one(entry("a", 3, 2)), one(entry("a", 1, 1<<63-1))},
		"overlaps":         {one(entry("a", 0, 3) + "," + entry("b", 2, 5))},
		"cannot unmarshal": {one(`"a":{"shape":"round"}`)},
		"dimensions":       {one(`"a":{"shape":[` + strings.Repeat("1,", maxDimensions) + `1]}`)},
		"exceeds the limit": {
			one(entry(strings.Repeat("a", maxNameSize+1), 0, 1)),
			zipped(strings.Repeat("N", maxHeaderSize+1)),
		},
		"more than 262144 tensors": {one(strings.Repeat(`"":{},`, maxTensors) + `"":{}`)},
		"not a valid zip":          {[]byte("PK\x03\x04 and no more")},
		"damaged":                  {zipped(""), zipped("."), zipped("Nt."), zipped("X\xff\xff\xff\x7f"), zipped("cos"), zipped("NN((00t.")},
		"opcode 0x69":              {zipped("(ios\nsystem\n.")},
		"opcodes":                  {zipped(strings.Repeat("\x80\x02", maxOpcodes) + "N.")},
	} {
		for i, file := range files {
			if _, err := list(file); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s, file %d: %v", cause, i, err)
			}
		}
	}
}

func TestAPickleIsOnlyData(t *testing.T) {
	made := filepath.Join(t.TempDir(), "made")
	for name, pickle := range map[string]string{
		"a call":           fmt.Sprintf("cos\nmkdir\nU%c%s\x85R.", len(made), made),
		"a cycle":          "]q\x00h\x00a.",
		"deep nesting":     "N" + strings.Repeat("\x85", 100_000) + ".",
		"a billion laughs": "N" + strings.Repeat("q\x00h\x00\x86", 60) + ".",
	} {
		if tensors, err := list(zipped(pickle)); err != nil || len(tensors) > 0 {
			t.Errorf("%s: %v, %v", name, tensors, err)
		}
	}
	if _, err := os.Stat(made); err == nil {
		t.Error("the call was made")
	}
}

func checkPlaces(t *testing.T, file []byte) {
	tensors, _ := list(file)
	var end int64
	for _, x := range tensors {
		if x.Offset < end || x.Length <= 0 || x.Length > int64(len(file))-x.Offset {
			t.Fatalf("%+v is out of place", x)
		}
		end = x.Offset + x.Length
	}
}

func FuzzSafetensors(f *testing.F) {
	f.Add(`{"__metadata__":{},` + entry("a", 0, 2) + "," + entry("b", 2, 5) + "}")
	f.Fuzz(func(t *testing.T, header string) { checkPlaces(t, safetensors(header, "abcde")) })
}

func saved(f *testing.F) (files [][]byte) {
	paths, _ := filepath.Glob("testdata/*.pt")
	for _, path := range paths {
		file, err := os.ReadFile(path)
		testtree.Must(f, err)
		files = append(files, file)
	}
	return files
}

func FuzzZip(f *testing.F) {
	for _, file := range saved(f) {
		f.Add(file)
	}
	f.Fuzz(checkPlaces)
}

func FuzzPickle(f *testing.F) {
	for _, file := range saved(f) {
		f.Add(string(file[bytes.IndexByte(file[30:], 0x80)+30:][:800]))
	}
	f.Fuzz(func(t *testing.T, pickle string) { checkPlaces(t, zipped(pickle)) })
}
