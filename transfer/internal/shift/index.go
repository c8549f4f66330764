package shift

import (
	"math/bits"

	"github.com/warp/warp/protocol"
)

// maxProbes bounds a look-up, whatever signatures a peer sends. A block that finds no slot is
// still matched next to its neighbours.
const maxProbes = 8

// An Index finds blocks of the old file by their signature. It is safe for concurrent use.
type Index struct {
	blockSize  int
	oldSize    int64
	first      int64 // the block that signatures starts with
	signatures []protocol.Signature
	outgoing   uint64 // the weight of a block's first word in its rolling hash

	// Both are indexed by the top bits of a rolling hash.
	filter      []uint64 // a Bloom filter, small enough to stay in the cache
	slots       []uint32 // an index into signatures, plus 1
	filterShift int
	slotShift   int
}

func newIndex(blockSize int, oldSize, first int64, signatures []protocol.Signature) *Index {
	slotBits := bits.Len(uint(len(signatures))) + 1
	wordBits := max(slotBits-3, 1)
	x := &Index{
		blockSize: blockSize, oldSize: oldSize, first: first, signatures: signatures,
		outgoing: power(blockSize / wordSize),
		filter:   make([]uint64, 1<<wordBits), filterShift: 32 - wordBits,
		slots: make([]uint32, 1<<slotBits+maxProbes), slotShift: 32 - slotBits,
	}
	for i, signature := range signatures {
		x.filter[signature.Rolling>>x.filterShift] |= filterBits(signature.Rolling)
		slots := x.slotsOf(signature.Rolling)
		for j, slot := range slots {
			if slot == 0 {
				slots[j] = uint32(i + 1)
			}
			if signatures[slots[j]-1] == signature {
				break
			}
		}
	}
	return x
}

// filterBits returns the two bits that a hash has in its word of the filter.
func filterBits(rolling uint32) uint64 {
	return 1<<(rolling&63) | 1<<(rolling>>6&63)
}

func (x *Index) slotsOf(rolling uint32) []uint32 {
	return x.slots[rolling>>x.slotShift:][:maxProbes]
}

// holds reports whether data starts with the given block of the old file, and the block's length.
func (x *Index) holds(data []byte, block int64) (length int, ok bool) {
	i := block - x.first
	if i < 0 || i >= int64(len(x.signatures)) {
		return 0, false
	}
	length = int(min(int64(x.blockSize), x.oldSize-block*int64(x.blockSize)))
	return length, length <= len(data) && checksum(data[:length]) == x.signatures[i].CRC
}

// search returns a place in data at which a whole block of the old file lies.
func (x *Index) search(data []byte) (at int, block int64, found bool) {
	// Each false match costs a block's checksum, and repetitive data could bring one at every byte.
	const maxFalseMatches = 16
	falseMatches := 0
	size, filter, filterShift, outgoing := x.blockSize, x.filter, uint(x.filterShift+32)&63, x.outgoing
	for phase := 0; phase < wordSize && phase+size <= len(data); phase++ {
		hash := rollingHash(data[phase:][:size])
		for at := phase; ; at += wordSize {
			if mask := filterBits(uint32(hash >> 32)); filter[hash>>filterShift]&mask == mask {
				block, found, misled := x.lookUp(uint32(hash>>32), data[at:][:size])
				if falseMatches += misled; found || falseMatches >= maxFalseMatches {
					return at, block, found
				}
			}
			if at+size+wordSize > len(data) {
				break
			}
			hash = (hash + (word(data[at+size:]) - word(data[at:])*outgoing)) * multiplier
		}
	}
	return 0, 0, false
}

func (x *Index) lookUp(rolling uint32, data []byte) (block int64, found bool, falseMatches int) {
	for _, slot := range x.slotsOf(rolling) {
		if slot == 0 {
			break
		}
		if x.signatures[slot-1].Rolling != rolling {
			continue
		}
		block = x.first + int64(slot-1)
		if length, ok := x.holds(data, block); ok && length == x.blockSize {
			return block, true, falseMatches
		}
		falseMatches++
	}
	return 0, false, falseMatches
}
