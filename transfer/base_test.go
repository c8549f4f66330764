package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/transfer/internal/tensor"
)

// series is a model of 4 MB, before and after a step.
var series = sync.OnceValues(func() (before, after []sample.Tensor) { return sample.Model(20, 100_003, 1) })

func reversed(tensors []sample.Tensor) []sample.Tensor {
	tensors = slices.Clone(tensors)
	slices.Reverse(tensors)
	return tensors
}

// writeShards deals the tensors into files of a new directory.
func writeShards(t *testing.T, dir string, count int, tensors []sample.Tensor) string {
	shards := make([][]sample.Tensor, count)
	for i, tensor := range tensors {
		shards[i%count] = append(shards[i%count], tensor)
	}
	for i, shard := range shards {
		testtree.Write(t, dir, fmt.Sprintf("model-%d-of-%d.safetensors", i+1, count), sample.Safetensors("", shard...))
	}
	return dir
}

// A baseTrial sends the series' second file, with its first as the base at both ends.
type baseTrial struct {
	*trial
	source, out string
	base        []byte
	notices     [2][]string // of the sender and the receiver
}

func (x *baseTrial) run(t *testing.T) (sent, received result) {
	for i, options := range []*Options{&x.send.Options, &x.receive.Options} {
		options.Notice = func(message string) { x.notices[i] = append(x.notices[i], message) }
	}
	return x.trial.run(t, x.out, x.source)
}

func expectNotice(t *testing.T, notices []string, words string) {
	t.Helper()
	if len(notices) != min(len(words), 1) || !strings.Contains(strings.Join(notices, ""), words) {
		t.Errorf("want the notice %q, got %q", words, notices)
	}
}

func newBaseTrial(t *testing.T) *baseTrial {
	before, after := series()
	x := &baseTrial{trial: newTrial(t), out: t.TempDir(), base: sample.Safetensors("", before...)}
	x.source = testtree.Write(t, t.TempDir(), "new", sample.Safetensors("", after...))
	x.send.Base, x.send.Codec = testtree.Write(t, t.TempDir(), "old", x.base), "rans"
	testtree.Write(t, x.out, "old", x.base)
	return x
}

// deliver checks that the source arrives, and that each end gives one notice with the given
// words, or none if they are empty.
func (x *baseTrial) deliver(t *testing.T, words string) Summary {
	t.Helper()
	sent, received := x.run(t)
	must(t, errors.Join(sent.err, received.err))
	testtree.Same(t, x.source, filepath.Join(x.out, filepath.Base(x.source)))
	expectNotice(t, x.notices[0], words)
	expectNotice(t, x.notices[1], words)
	if sent.DeltaBytes != received.DeltaBytes || sent.MovedBytes != received.MovedBytes || sent.MovedBytes+sent.ReusedBytes != sent.Bytes {
		t.Errorf("the sender reports %+v and the receiver %+v", sent.Summary, received.Summary)
	}
	return sent.Summary
}

func expectRatio(t *testing.T, s Summary, want float64) {
	t.Helper()
	ratio := float64(s.Bytes) / float64(s.WireBytes)
	if t.Logf("%.2f to 1", ratio); ratio < want || s.DeltaBytes < s.Bytes*9/10 {
		t.Errorf("want %v to 1: %+v", want, s)
	}
}

func TestCheckpointsGoAsDifferences(t *testing.T) {
	before, after := series()
	for name, arrange := range map[string]func(*testing.T, *baseTrial){
		"base under its own name": func(*testing.T, *baseTrial) {},
		"base elsewhere": func(t *testing.T, x *baseTrial) {
			x.out, x.receive.Base = t.TempDir(), filepath.Join(x.out, "old")
		},
		"base being replaced": func(t *testing.T, x *baseTrial) {
			must(t, os.Rename(x.out+"/old", x.out+"/new"))
			x.receive.Overwrite = true
		},
		"another file being replaced": func(t *testing.T, x *baseTrial) {
			testtree.Write(t, x.out, "new", testtree.Random(len(x.base), 1))
			x.receive.Overwrite = true
		},
		"longer header, odd offsets, other order": func(t *testing.T, x *baseTrial) {
			x.source = testtree.Write(t, t.TempDir(), "new", sample.Safetensors("odd", reversed(after)...))
		},
		"longer header, even offsets": func(t *testing.T, x *baseTrial) {
			x.source = testtree.Write(t, t.TempDir(), "new", sample.Safetensors("even", after...))
		},
		"other shards": func(t *testing.T, x *baseTrial) {
			x.source, x.send.Base = writeShards(t, t.TempDir()+"/2", 3, reversed(after)), writeShards(t, t.TempDir()+"/1", 2, before)
			writeShards(t, x.out+"/1", 2, before)
		},
		"directory being replaced": func(t *testing.T, x *baseTrial) {
			x.source, x.send.Base = writeShards(t, t.TempDir()+"/2", 2, after), writeShards(t, t.TempDir()+"/1", 2, before)
			writeShards(t, x.out+"/2", 2, before)
			x.receive.Overwrite = true
		},
		"the receiver's base is sharded otherwise": func(t *testing.T, x *baseTrial) {
			x.receive.Base = writeShards(t, t.TempDir(), 3, reversed(before))
		},
		"a new tensor, and one that is gone": func(t *testing.T, x *baseTrial) {
			added := sample.Tensor{Name: "head", DType: "F32", Data: testtree.Random(2000, 1)}
			x.source = testtree.Write(t, t.TempDir(), "new", sample.Safetensors("", append([]sample.Tensor{added}, after[1:]...)...))
		},
		"a damaged header": func(t *testing.T, x *baseTrial) {
			patch(t, x.source, 10, []byte("\x00\x00"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newBaseTrial(t)
			arrange(t, x)
			expectRatio(t, x.deliver(t, ""), 180)
			if now, err := os.ReadFile(x.out + "/old"); err == nil && !bytes.Equal(now, x.base) {
				t.Error("the base has changed")
			}
		})
	}
}

func TestRealCheckpointsWithDefaultOptions(t *testing.T) {
	for name, want := range map[string]float64{"rl-step": 290, "fine-tuned": 4.45, "pretrained-on": 2.41} {
		x := &baseTrial{trial: newTrial(t), out: t.TempDir(), source: testtree.RealPath(t, "checkpoints/"+name+".safetensors")}
		x.send.Base = testtree.RealPath(t, "checkpoints/base.safetensors")
		x.receive.Base = x.send.Base
		expectRatio(t, x.deliver(t, ""), want)
	}
}

func TestARealCheckpointInOtherShards(t *testing.T) {
	load := func(name string) (tensors []sample.Tensor) {
		file := testtree.RealData(t, "checkpoints/"+name+".safetensors")
		listed, err := tensor.List(bytes.NewReader(file), int64(len(file)))
		must(t, err)
		for _, x := range listed {
			tensors = append(tensors, sample.Tensor{Name: x.Name, DType: x.DType, Data: file[x.Offset:][:x.Length]})
		}
		return tensors
	}
	x := &baseTrial{trial: newTrial(t), out: t.TempDir(), source: writeShards(t, t.TempDir()+"/2", 3, reversed(load("rl-step")))}
	x.send.Base = writeShards(t, x.out+"/1", 2, load("base"))
	expectRatio(t, x.deliver(t, ""), 240)
}

func TestOrdinaryFilesAreMatchedByPathAndOffset(t *testing.T) {
	x := newBaseTrial(t)
	x.source, x.send.Base = t.TempDir()+"/2", t.TempDir()+"/1"
	for i := range 60 {
		name, old := fmt.Sprintf("%d/file%d", i%3, i), testtree.Random(5000+i*i*i*i/9, uint64(i))
		now := append(bytes.Clone(old[:len(old)-i%2*7]), old[:i%3*9]...)
		now[i] ^= 1
		testtree.Write(t, x.source, name, now)
		if i%30 > 0 { // and the others are new
			testtree.Write(t, x.send.Base, name, old)
			testtree.Write(t, x.out+"/1", name, old)
		}
	}
	testtree.Write(t, x.source, "empty", nil)
	expectRatio(t, x.deliver(t, ""), 50)
}

func TestAWrongBaseCostsOnlyItsChunks(t *testing.T) {
	other, _ := sample.Model(20, 100_003, 2)
	for name, c := range map[string]struct {
		spoil  func(t *testing.T, base string)
		plain  int64 // bytes that cannot go as a difference, or -1 for all
		notice string
	}{
		"missing":   {func(t *testing.T, base string) { must(t, os.Remove(base)) }, -1, `base "old"`},
		"one byte":  {func(t *testing.T, base string) { patch(t, base, mebibyte+5, []byte("xy")) }, mebibyte, "bases differ"},
		"header":    {func(t *testing.T, base string) { patch(t, base, 0, []byte("xyz")) }, mebibyte, "bases differ"},
		"empty":     {func(t *testing.T, base string) { must(t, os.Truncate(base, 0)) }, -1, "bases differ"},
		"directory": {func(t *testing.T, base string) { must(t, errors.Join(os.Remove(base), os.Mkdir(base, 0o700))) }, -1, "bases differ"},
		"another model": {func(t *testing.T, base string) {
			must(t, os.WriteFile(base, sample.Safetensors("", other...), 0o600))
		}, -1, "bases differ"},
	} {
		t.Run(name, func(t *testing.T) {
			x := newBaseTrial(t)
			c.spoil(t, x.out+"/old")
			s := x.deliver(t, c.notice)
			if c.plain < 0 {
				c.plain = s.Bytes
			}
			if s.DeltaBytes != s.Bytes-c.plain || s.WireBytes > c.plain*7/10+s.Bytes/100 {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestABaseAtOneEndOnly(t *testing.T) {
	x := newBaseTrial(t)
	x.receive.Base, x.send.Base = x.send.Base, ""
	if _, r := x.run(t); r.err != nil || r.DeltaBytes > 0 {
		t.Errorf("%+v", r)
	}
	expectNotice(t, x.notices[1], "the sender has no base")
	x.send.Base = x.out + "/nothing"
	if _, err := x.Send(t.Context(), x.source); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "as the base") {
		t.Error(err)
	}
}

func TestStreamsDoWithoutTheBase(t *testing.T) {
	for _, stream := range []string{"input", "output"} {
		x, output := newBaseTrial(t), new(bytes.Buffer)
		content, err := os.ReadFile(x.source)
		must(t, err)
		if stream == "input" {
			x.source, x.send.Stream = "-", bytes.NewReader(content)
		}
		x.receive.Stream = output
		sent, received := x.run(t)
		if sent.err != nil || received.err != nil || !bytes.Equal(output.Bytes(), content) {
			t.Errorf("%+v, %+v", sent, received)
		}
		expectNotice(t, x.notices[0], "standard "+stream)
	}
}

func TestResumeWithABase(t *testing.T) {
	x := newBaseTrial(t)
	old := testtree.Random(26*mebibyte, 1)
	content := bytes.Clone(old)
	for i := 0; i < len(content); i += 9999 {
		content[i]++
	}
	x.source, x.send.Base = testtree.Write(t, t.TempDir(), "new", content), testtree.Write(t, x.out, "old", old)
	interrupt(t, x.out, x.source, false)
	if s := x.deliver(t, ""); s.ReusedBytes == 0 || s.DeltaBytes != s.MovedBytes || s.WireBytes > s.Bytes/100 {
		t.Errorf("%+v", s)
	}
}
