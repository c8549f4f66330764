package protocol

// A Tree merges the hashes of an entry's pieces into its BLAKE3 digest. They may
// come in any order: neighbours merge at once, so memory grows with the gaps
// between them and only by the logarithm of the entry's size. The zero value is
// an empty tree.
type Tree struct {
	added int64
	// The subtree that starts at chunk 0 may turn out to be the root, which is
	// hashed differently, so it is kept as its two halves, or as one lone chunk.
	head       [2]Hash
	headChunks int64
	others     map[span]Hash
}

// A span is a subtree: a power of two of chunks, which starts at a multiple of that.
type span struct{ start, chunks int64 }

// Add records the hash of one chunk. Each chunk must be added only once.
func (t *Tree) Add(chunk uint32, hash Hash) {
	t.added++
	at := span{int64(chunk), 1}
	for at.start != 0 {
		sibling := span{at.start ^ at.chunks, at.chunks}
		other, found := t.others[sibling]
		if !found {
			break
		}
		delete(t.others, sibling)
		if sibling.start < at.start {
			hash, other = other, hash
		}
		at, hash = span{at.start &^ at.chunks, 2 * at.chunks}, parentHash(hash, other, false)
	}
	if at.start == 0 {
		t.head[0], t.headChunks = hash, 1
	} else {
		if t.others == nil {
			t.others = make(map[span]Hash)
		}
		t.others[at] = hash
	}
	t.growHead()
}

func (t *Tree) growHead() {
	for {
		sibling := span{t.headChunks, t.headChunks}
		hash, found := t.others[sibling]
		if !found {
			return
		}
		delete(t.others, sibling)
		t.head = [2]Hash{t.headHash(false), hash}
		t.headChunks *= 2
	}
}

func (t *Tree) headHash(root bool) Hash {
	if t.headChunks == 1 {
		return t.head[0]
	}
	return parentHash(t.head[0], t.head[1], root)
}

// Sum returns the digest of an entry with that many chunks, or false unless
// exactly those were added. The hash of a lone chunk must be that of a whole piece.
func (t *Tree) Sum(chunks int64) (Hash, bool) {
	switch {
	case chunks != t.added:
		return Hash{}, false
	case chunks == 0:
		return HashPiece(Piece{Whole: true}, nil), true
	case chunks == t.headChunks:
		return t.headHash(true), true
	}
	// What remains is one subtree for each set bit of chunks; they merge from the right.
	var right Hash
	for end := chunks; end != t.headChunks; end &= end - 1 {
		left, found := t.others[span{end & (end - 1), end & -end}]
		switch {
		case !found:
			return Hash{}, false
		case end == chunks:
			right = left
		default:
			right = parentHash(left, right, false)
		}
	}
	return parentHash(t.headHash(false), right, true), true
}
