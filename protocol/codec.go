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
	JPEG
	delta // not chosen by name: Seal tries it on every frame with a base
)

// The packings: how a frame's plaintext holds its content.
const (
	packingBlocks = 0
	packingZstd   = 1
	packingJPEG   = 2
	packingDelta  = 3
)

// A packer writes and reads one packing. It owns its scratch memory.
type packer interface {
	// pack writes f.Content to dst, which is at least as long, and returns the size.
	// With a size of 0, the content travels as blocks instead.
	pack(dst []byte, f *Frame) int
	// unpack fills f.Content from all of packed.
	unpack(f *Frame, packed []byte) error
}

func newPacker[T any, P interface {
	*T
	packer
}]() packer {
	return P(new(T))
}

// An effort says when a sample of any content is worth trying a codec on.
type effort int

const (
	notSampled effort = iota
	quick
	thorough
)

type codecRow struct {
	name      string
	packing   uint32
	newPacker func() packer // nil for blocks, which every Coder has
	blocks    Codec         // for the blocks, also where the packer gives up
	onGPU     bool          // the GPU engine has kernels for it
	effort    effort
}

// codecs is the one list of codecs and packings. The engines and the choice of a codec
// all follow it.
var codecs = [...]codecRow{
	None:    {name: "none", onGPU: true},
	Huffman: {name: "huffman", blocks: Huffman, onGPU: true, effort: quick},
	RANS:    {name: "rans", blocks: RANS, onGPU: true, effort: thorough},
	LZ4:     {name: "lz4", blocks: LZ4, onGPU: true, effort: quick},
	Zstd:    {name: "zstd", packing: packingZstd, newPacker: newPacker[zstdCoder], onGPU: true, effort: thorough},
	JPEG:    {name: "jpeg", packing: packingJPEG, newPacker: newPacker[jpegCoder], onGPU: true},
	delta:   {name: "delta", packing: packingDelta, newPacker: newPacker[deltaCoder]},
}

// codecOfPacking returns the first codec that writes the packing.
func codecOfPacking(packing uint32) (c Codec, known bool) {
	i := slices.IndexFunc(codecs[:], func(row codecRow) bool { return row.packing == packing })
	return Codec(i), i >= 0
}

func (c Codec) String() string {
	return codecs[c].name
}

// OnGPU reports whether the GPU engine seals and opens frames of this codec.
func (c Codec) OnGPU() bool {
	return codecs[c].onGPU
}

// GeneralCodecs returns the codecs that are worth trying on any content, the cheapest
// first: the quick ones, and with all the slower ones too.
func GeneralCodecs(all bool) (list []Codec) {
	for _, wanted := range [...]effort{quick, thorough} {
		for c, row := range codecs {
			if row.effort == wanted && (all || wanted == quick) {
				list = append(list, Codec(c))
			}
		}
	}
	return list
}

// ParseCodec returns the codec with the given name, in any letter case.
func ParseCodec(name string) (Codec, error) {
	var names []string
	for c, row := range codecs[:delta] {
		if strings.EqualFold(row.name, strings.TrimSpace(name)) {
			return Codec(c), nil
		}
		names = append(names, row.name)
	}
	return 0, fmt.Errorf("unknown codec %q: choose auto, %s", name, strings.Join(names, ", "))
}
