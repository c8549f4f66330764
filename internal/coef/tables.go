package coef

import "math/bits"

const (
	lookupBits = 8
	// maxRoot bounds a table's entries, so that their squares add up within 64 bits.
	maxRoot = 1 << 16
)

// roots is a context's table as it travels: for each token, about half the square root of its
// count. That is as precise as a count is worth, whatever its size.
type roots [tokenCount]int

// tables has the frequencies of each context's tokens, in the forms that rANS needs.
type tables struct {
	counts [entryMask + 1]uint32
	encode [entryMask + 1]encodeEntry
	decode [contextCount]decodeTable
}

type decodeTable struct {
	first  [1 << lookupBits]uint8 // by a slot's top bits, the first token that it may be
	starts [tokenCount + 1]uint16
}

// write counts the symbols, writes the tables and prepares to encode.
func (t *tables) write(w *bitWriter, symbols []symbol) {
	clear(t.counts[:])
	for _, s := range symbols {
		index, _ := s.split()
		t.counts[index]++
	}
	var previous roots
	previousLength, skipped := 0, 0
	for context := range contextCount {
		var r roots
		length := 0
		for token, count := range t.counts[context*tokenRow:][:tokenCount] {
			if count > 0 {
				r[token], length = (squareRoot(uint64(count))+1)/2, token+1
			}
		}
		if length == 0 {
			skipped++
			continue
		}
		w.unsigned(skipped, 0)
		w.signed(length-previousLength, 1)
		for token := range length {
			expected, order := r.predict(token, &previous)
			w.signed(r[token]-expected, order)
		}
		previous, previousLength, skipped = r, length, 0

		starts := r.starts()
		for token := range length {
			t.encode[context*tokenRow+token] = newEncodeEntry(starts[token], starts[token+1]-starts[token])
		}
	}
	w.unsigned(skipped, 0)
}

// read prepares to decode. A context without a table always gives token 0.
func (t *tables) read(r *bitReader) {
	var previous roots
	length, skipped := 0, r.unsigned(0)
	for context := range t.decode {
		if skipped--; skipped >= 0 {
			t.decode[context] = decodeTable{starts: [tokenCount + 1]uint16{0, 1 << probabilityBits}}
			continue
		}
		var table roots
		if length += r.signed(1); length < 1 || length > tokenCount {
			r.failed = true
			return
		}
		for token := range length {
			expected, order := table.predict(token, &previous)
			if table[token] = expected + r.signed(order); table[token] < 0 || table[token] > maxRoot {
				r.failed = true
				return
			}
		}
		previous, skipped = table, r.unsigned(0)
		d := &t.decode[context]
		d.starts = table.starts()
		token := uint8(0)
		for i := range d.first {
			for i<<(probabilityBits-lookupBits) >= int(d.starts[token+1]) {
				token++
			}
			d.first[i] = token
		}
	}
	r.failed = r.failed || skipped != 0
}

// predict returns the likely value of an entry, and the order of the code for the difference.
// A table mostly has the shape of the one before it.
func (r *roots) predict(token int, previous *roots) (expected, order int) {
	if token == 0 {
		return previous[0], bits.Len(uint(previous[0] / 4))
	}
	own, other := int64(r[token-1]+1), int64(previous[token-1]+1)
	if token > 1 {
		own, other = own+int64(r[token-2]), other+int64(previous[token-2])
	}
	expected = int(min((int64(previous[token])*own+other/2)/other, maxRoot))
	return expected, bits.Len(uint(expected+2)) / 2
}

// starts returns where each token's slots start. The commonest token takes what rounding leaves.
func (r *roots) starts() (starts [tokenCount + 1]uint16) {
	var frequencies [tokenCount]int64
	total, commonest := int64(0), 0
	for token, root := range r {
		if total += int64(root) * int64(root); root > r[commonest] {
			commonest = token
		}
	}
	left := int64(1 << probabilityBits)
	for token, root := range r {
		if root > 0 {
			frequencies[token] = max(int64(root)*int64(root)<<probabilityBits/total, 1)
			left -= frequencies[token]
		}
	}
	frequencies[commonest] += left
	for token, frequency := range frequencies {
		starts[token+1] = starts[token] + uint16(frequency)
	}
	return starts
}

func squareRoot(n uint64) int {
	root := uint64(0)
	for bit := uint64(1) << (bits.Len64(n) / 2); bit > 0; bit >>= 1 {
		if (root|bit)*(root|bit) <= n {
			root |= bit
		}
	}
	return int(root)
}
