package base

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func plan(t *testing.T, base, entry string, file []byte) *Plan {
	b, err := Open(base)
	testtree.Must(t, err)
	return b.For(entry).Plan(bytes.NewReader(file), int64(len(file)))
}

func TestEveryTensorFindsItselfInAnyLayout(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range uint64(30) {
		var tensors []sample.Tensor
		shards, dir := make([][]sample.Tensor, 1+r.IntN(3)), t.TempDir()
		for i := range 3 + r.IntN(20) {
			x := sample.Tensor{Name: fmt.Sprint(i), DType: []string{"F32", "BF16", "I8"}[i%3], Data: testtree.Random(4*(1+r.IntN(300)), round<<8+uint64(i))}
			shard := r.IntN(len(shards))
			tensors, shards[shard] = append(tensors, x), append(shards[shard], x)
		}
		for i, shard := range shards {
			testtree.Write(t, dir, fmt.Sprint(i), sample.Safetensors("", shard...))
		}
		r.Shuffle(len(tensors), func(i, j int) { tensors[i], tensors[j] = tensors[j], tensors[i] })
		file := sample.Safetensors("abc"[:round%4], tensors...)
		p, data := plan(t, dir, fmt.Sprint("top/", round%2*9), file), bytes.Index(file, tensors[0].Data)
		for start := data; start < len(file); {
			want := file[start:min(start+1+r.IntN(2000), len(file))]
			for _, extents := range [][]protocol.Extent{p.Extents(int64(start), len(want)), p.TensorExtents(int64(start), len(want))} {
				got := testtree.Random(len(want), 1)
				if err := p.Read(got, extents); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("round %d: the bytes from %d differ: %v", round, start, err)
				}
				if slices.ContainsFunc(extents, func(e protocol.Extent) bool { return e.DType != "" && (start+e.Start-data)%4 != 0 }) {
					t.Fatalf("round %d: an extent starts inside a value: %v", round, extents)
				}
			}
			start += len(want)
		}
	}
}

func TestATensorNeedsItsNameTypeAndShape(t *testing.T) {
	data := testtree.Random(1000, 1)
	base := testtree.Write(t, t.TempDir(), "base", sample.Safetensors("", sample.Tensor{Name: "a", DType: "F16", Data: data}))
	for i, x := range []sample.Tensor{{Name: "a", DType: "F16", Data: data}, {Name: "b", DType: "F16", Data: data}, {Name: "a", DType: "BF16", Data: data}, {Name: "a", DType: "F16", Data: data[2:]}} {
		if p := plan(t, base, "new", sample.Safetensors("", x)); p.Foreign != (i > 0) {
			t.Errorf("tensor %d: Foreign is %v", i, p.Foreign)
		}
	}
}

func TestTheEntrysOwnFileComesFirst(t *testing.T) {
	dir, files := t.TempDir(), map[string][]byte{}
	for i, name := range []string{".partial", "ema", "model"} {
		files[name] = sample.Safetensors("", sample.Tensor{Name: "a", DType: "I8", Data: testtree.Random(1000, uint64(i))})
		testtree.Write(t, dir, name, files[name])
	}
	for entry, want := range map[string]string{"top/model": "model", "model": "model", "top/other": "ema"} {
		p, got := plan(t, dir, entry, files["model"]), make([]byte, 1000)
		if err := p.Read(got, p.TensorExtents(int64(len(files[want])-1000), 1000)); err != nil || !bytes.HasSuffix(files[want], got) {
			t.Errorf("%s is not matched with %s: %v", entry, want, err)
		}
	}
}

func TestAChunkHasNoMoreExtentsThanTheLimit(t *testing.T) {
	tensors, _ := sample.Model(protocol.MaxExtents+50, 2, 1)
	file := sample.Safetensors("", tensors...)
	if count := len(plan(t, testtree.Write(t, t.TempDir(), "base", file), "new", file).Extents(0, len(file))); count > protocol.MaxExtents || count < protocol.MaxExtents/2 {
		t.Errorf("%d extents", count)
	}
}

func TestOnlyABaseThatTheUserGaveLeadsOutside(t *testing.T) {
	dir := t.TempDir()
	testtree.Write(t, dir, "base/.keep", nil)
	testtree.Must(t, os.Symlink(testtree.Write(t, t.TempDir(), "blob", []byte("text")), dir+"/base/file"))
	given, err := Open(dir + "/base")
	testtree.Must(t, err)
	named, err := OpenIn(dir, "base")
	testtree.Must(t, err)
	for b, want := range map[*Base]bool{given: true, named: false} {
		if err := b.For("top/file").Read(make([]byte, 4), []protocol.Extent{{Length: 4}}); (err == nil) != want {
			t.Errorf("%+v: %v", b, err)
		}
	}
}
