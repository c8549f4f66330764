package jpegpack

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

// The builders below write docs/frames.md by hand, without Pack.

func numbers(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.AppendUvarint(data, uint64(value))
	}
	return data
}

// greyHeader has one component, 16 samples wide, with a restart marker after every MCU. For DC,
// 0 is the code of size 0 and 10 of size 3; for AC, 0 ends a block and 10 is run 1, size 1.
var greyHeader = "\xff\xdb\x00\x43\x00" + strings.Repeat("\x01", 64) +
	"\xff\xc0\x00\x0b\x08\xff\xff\x00\x10\x01\x01\x11\x00" +
	"\xff\xc4\x00\x15\x00\x01\x01" + strings.Repeat("\x00", 14) + "\x00\x03" +
	"\xff\xc4\x00\x15\x10\x01\x01" + strings.Repeat("\x00", 14) + "\x00\x11" +
	"\xff\xdd\x00\x04\x00\x01" + "\xff\xda\x00\x08\x01\x01\x00\x00\x3f\x00"

// oneSpan takes a span's seven fields.
func oneSpan(header, literals string, fields ...int) []byte {
	return slices.Concat(numbers(1), numbers(fields...), numbers(len(header)), []byte(header+literals))
}

func group(spans int, blocks ...coef.Block) []byte {
	layout, _ := jpeg.ParseLayout([]byte(greyHeader))
	data := new(coef.Coder).Append(nil, []coef.Image{layout.Image(blocks)})
	return append(numbers(spans, len(data)), data...)
}

func TestHandwrittenSpans(t *testing.T) {
	two := group(1, coef.Block{5, 2: -1}, coef.Block{5, 2: 1})
	for name, c := range map[string]struct {
		rest    []byte
		content string
	}{
		// 10 101, 10 0, 0; 0, 10 1, 0
		"whole bytes only": {oneSpan(greyHeader, "ab", 1, 1, 2, 0, 0, 0, 0), "a\xacb"},
		"skipped bits":     {oneSpan(greyHeader, "", 0, 1, 2, 3, 0, 0, 0), "\x85"},
		"a restart marker": {oneSpan(greyHeader, "", 0, 5, 2, 0, 1, 6, 0), "\xac\x7f\xff\xd6\xad"},
	} {
		got := make([]byte, len(c.content))
		if err := new(Coder).join(got, c.rest, two); err != nil || string(got) != c.content {
			t.Errorf("%s: got %x, %v; want %x", name, got, err, c.content)
		}
	}
}

func TestMalformedSpansAreRefused(t *testing.T) {
	sound, two := oneSpan(greyHeader, "ab", 1, 1, 2, 0, 0, 0, 0), group(1, coef.Block{5, 2: -1}, coef.Block{5, 2: 1})
	header := func(old, with string) []byte {
		return oneSpan(strings.Replace(greyHeader, old, with, 1), "ab", 1, 1, 2, 0, 0, 0, 0)
	}
	twoSpans := func(mcus int) []byte {
		return slices.Concat(numbers(2), oneSpan(greyHeader, "", 0, 0, mcus, 0, 0, 0, 0)[1:], numbers(0, 0, mcus, 0, 0, 0, 0))
	}
	for _, c := range []struct {
		cause              string
		length             int
		rest, coefficients []byte
	}{
		{"count of spans is cut short", 3, nil, two},
		{"count of spans is 0", 3, numbers(0), two},
		{"count of spans is 8193", 3, numbers(MaxSpans + 1), two},
		{"count of literals is 4", 3, oneSpan(greyHeader, "ab", 4, 1, 2, 0, 0, 0, 0), two},
		{"size of a span is 1", 3, oneSpan(greyHeader, "ab", 3, 1, 2, 0, 0, 0, 0), two},
		{"more literals than there are", 4, oneSpan(greyHeader, "ab", 3, 1, 2, 0, 0, 0, 0), two},
		{"count of MCUs is 0", 3, oneSpan(greyHeader, "ab", 1, 1, 0, 0, 0, 0, 0), two},
		{"more blocks than 3 bytes", 3, oneSpan(greyHeader, "ab", 1, 1, 13, 0, 0, 0, 0), two},
		{"skipped bits is 8", 3, oneSpan(greyHeader, "ab", 1, 1, 2, 8, 0, 0, 0), two},
		{"place of a restart marker is 3", 3, oneSpan(greyHeader, "ab", 1, 1, 2, 0, 3, 0, 0), two},
		{"number of a restart marker is 8", 3, oneSpan(greyHeader, "ab", 1, 1, 2, 0, 1, 8, 0), two},
		{"number of a header is 1", 3, oneSpan(greyHeader, "ab", 1, 1, 2, 0, 0, 0, 1), two},
		{"a header is cut short", 3, sound[:50], two},
		{"size of a header is 4097", 3, oneSpan(strings.Repeat("x", 4097), "ab", 1, 1, 2, 0, 0, 0, 0), two},
		{"progressive", 3, header("\xff\xc0", "\xff\xc2"), two},
		{"no size", 3, header("\x00\x10\x01", "\x00\x00\x01"), two},
		{"a bad frame header", 3, header("\x01\x11\x00", "\x01\x51\x00"), two},
		{"a bad Huffman table", 3, header("\x15\x10\x01\x01", "\x15\x10\x03\x00"), two},
		{"a table is missing", 3, header("\x01\x01\x00\x00\x3f", "\x01\x01\x01\x00\x3f"), two},
		{"does not end with a scan's", 3, header("\x3f\x00", "\x3f\x00x"), two},
		{"count of spans in a group is 2", 3, sound, group(2)},
		{"a group is cut short", 3, sound, two[:len(two)-1]},
		{"a group has 2 blocks", 3, twoSpans(2), two},
		{"a group has 80000 blocks", 1 << 20, twoSpans(40000), group(2)},
		{"bytes follow the last group", 3, sound, append(bytes.Clone(two), 0)},
		{"malformed coefficient data", 3, sound, numbers(1, 1, 0)},
		{"cannot code", 3, sound, group(1, coef.Block{1}, coef.Block{1})},
		{"cannot code", 3, sound, group(1, coef.Block{5, 2: -1 << 15}, coef.Block{5})},
		{"another size", 1, oneSpan(greyHeader, "", 0, 1, 2, 0, 1, 0, 0), two},
		{"another size", 2, oneSpan(greyHeader, "", 0, 2, 2, 0, 0, 0, 0), two},
		{"make 3 bytes, not 4", 4, sound, two},
	} {
		if err := new(Coder).join(make([]byte, c.length), c.rest, c.coefficients); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}
