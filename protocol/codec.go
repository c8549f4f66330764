package protocol

import (
	"fmt"
	"slices"
	"strings"
)

// A Codec says how a frame's content may be compressed. Whatever would not
// shrink is stored.
type Codec uint8

// The codecs. Huffman and RANS include the choice of byte planes.
const (
	None Codec = iota
	Huffman
	RANS
	LZ4
	Zstd
)

var codecNames = []string{"none", "huffman", "rans", "lz4", "zstd"}

func (c Codec) String() string {
	return codecNames[c]
}

// ParseCodec returns the codec with the given name, in any letter case.
func ParseCodec(name string) (Codec, error) {
	i := slices.Index(codecNames, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, fmt.Errorf("unknown codec %q: choose auto, %s", name, strings.Join(codecNames, ", "))
	}
	return Codec(i), nil
}
