package autocodec

import (
	"slices"
	"testing"
	"time"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
)

func TestCodecSuitsTheContent(t *testing.T) {
	for name, c := range map[string]struct {
		fill func([]byte, uint64)
		want [levels]protocol.Codec
	}{
		"weights": {sample.Weights, [levels]protocol.Codec{protocol.None, protocol.Huffman, protocol.Huffman}},
		"text":    {sample.Text, [levels]protocol.Codec{protocol.None, protocol.Huffman, protocol.Zstd}},
		"random":  {sample.Random, [levels]protocol.Codec{protocol.None, protocol.Huffman, protocol.Huffman}},
		"records": {func(dst []byte, seed uint64) {
			sample.Random(dst[:500], seed)
			for i := 500; i < len(dst); i++ {
				dst[i] = dst[i-500]
			}
		}, [levels]protocol.Codec{protocol.None, protocol.LZ4, protocol.Zstd}},
	} {
		content := make([]byte, protocol.ChunkSize)
		c.fill(content, 1)
		for level := range levels {
			if got := bestCodec(level, content); got != c.want[level] {
				t.Errorf("%s at level %d: %v, want %v", name, level, got, c.want[level])
			}
			for size := range 40 {
				bestCodec(level, content[:size])
			}
		}
	}
}

func TestCacheFollowsAFileThatChanges(t *testing.T) {
	weights, text := make([]byte, protocol.ChunkSize), make([]byte, protocol.ChunkSize)
	sample.Weights(weights, 1)
	sample.Text(text, 1)
	var cache Cache
	before := time.Now().Add(-time.Second)
	for i, step := range []struct {
		now     time.Time
		level   Level
		content []byte
		want    protocol.Codec
	}{
		{before, thorough, weights, protocol.Huffman},
		{before, thorough, text, protocol.Huffman},
		{before.Add(time.Hour), thorough, text, protocol.Zstd},
		{before, store, text, protocol.None},
	} {
		if got := cache.codec(step.now, step.level, step.content); got != step.want {
			t.Errorf("step %d: %v, want %v", i, got, step.want)
		}
	}
}

func TestAnUnreadChunkGetsOnlyAFreshSamplesCodec(t *testing.T) {
	var cache Cache
	now := time.Now()
	if _, ok := cache.remembered(now, quick, false); ok {
		t.Error("a codec is known without a sample")
	}
	want := cache.codec(now, quick, make([]byte, protocol.ChunkSize))
	if got, ok := cache.remembered(now, quick, false); !ok || got != want {
		t.Errorf("after a sample that chose %v: %v, %v", want, got, ok)
	}
	if _, ok := cache.remembered(now, thorough, false); ok {
		t.Error("a sample serves another level")
	}
	if _, ok := cache.remembered(cache.until, quick, false); ok {
		t.Error("an old sample serves")
	}
	if _, ok := cache.remembered(cache.until, quick, false); !ok {
		t.Error("two chunks are read for one sample")
	}
	if got, ok := cache.remembered(cache.until, store, false); !ok || got != protocol.None {
		t.Errorf("storing needs no sample, but got %v, %v", got, ok)
	}
	_, before := cache.remembered(now, quick, true)
	cache.NoteJPEG()
	if _, after := cache.remembered(now, quick, true); !before || after {
		t.Errorf("where JPEG data is wanted, a sample serves: %v before the file showed any, %v after", before, after)
	}
}

func TestAGPUThatJoinsIsGivenWork(t *testing.T) {
	c := New(0, func() lanes.Receipts { return lanes.Receipts{} })
	c.level, c.rounds, c.known = store, 2, [levels]observation{{rate: 2e9, round: 2}, {rate: 1e9, cost: 1e-9, round: 1}}
	content := make([]byte, protocol.ChunkSize)
	sample.Weights(content, 1)
	var codecs [2]protocol.Codec
	for i := range codecs {
		choice := c.Choose(content, new(Cache))
		codecs[i] = choice.Codec
		c.Record(choice, true, false)
	}
	if codecs != [2]protocol.Codec{protocol.None, protocol.Huffman} {
		t.Errorf("sealed with %v", codecs)
	}
}

func TestBetweenGPUsEverythingIsCompressed(t *testing.T) {
	c := New(0, func() lanes.Receipts { return lanes.Receipts{} })
	c.level = store
	content := make([]byte, protocol.ChunkSize)
	sample.Weights(content, 1)
	var stored []bool
	for _, onGPU := range []bool{true, true, false, false} {
		choice := c.Choose(content, new(Cache))
		stored = append(stored, choice.Codec == protocol.None)
		c.Record(choice, onGPU, true)
	}
	if !slices.Equal(stored, []bool{true, false, false, true}) {
		t.Errorf("stored: %v", stored)
	}
}

// A world gives the seconds that a byte takes at each level.
type world struct {
	link, sender, receiver [levels]float64
	sharedCores            bool // moving bytes and coding them take turns
}

func onLink(rate float64) world {
	return world{
		link:     [levels]float64{1 / rate, 0.6 / rate, 0.4 / rate},
		sender:   [levels]float64{0.3e-9, 0.8e-9, 4e-9},
		receiver: [levels]float64{0.3e-9, 0.6e-9, 1e-9},
	}
}

func (w world) pace(l Level) float64 {
	if w.sharedCores {
		return w.link[l] + w.sender[l] + w.receiver[l]
	}
	return max(w.link[l], w.sender[l], w.receiver[l])
}

func TestLevelFollowsTheLinkAndBothEnds(t *testing.T) {
	loopback, slowReceiver := onLink(2e9), onLink(60e6)
	loopback.sharedCores = true
	slowReceiver.receiver = [levels]float64{10e-9, 30e-9, 60e-9}
	var all, busy int64
	c := New(0, func() lanes.Receipts { return lanes.Receipts{All: all, Busy: busy} })
	now := time.Unix(1, 0)
	// One chooser meets them in turn, as when a link changes during a transfer.
	for i, w := range []world{onLink(12e6), onLink(300e6), onLink(10e9), onLink(12e6), loopback, slowReceiver, onLink(12e6)} {
		const frames = 30_000
		start := now
		for range frames {
			level := c.level
			now = now.Add(time.Duration(w.pace(level) * protocol.ChunkSize * 1e9))
			if all++; w.receiver[level] >= w.pace(level) {
				busy++
			}
			c.record(now, level, protocol.ChunkSize, time.Duration(w.sender[level]*protocol.ChunkSize*1e9))
		}
		best := min(w.pace(store), w.pace(quick), w.pace(thorough)) * frames * protocol.ChunkSize
		if took := now.Sub(start).Seconds(); took > 1.1*best {
			t.Errorf("world %d took %.1f s; the best fixed level takes %.1f s", i, took, best)
		}
	}
}
