package protocol

import "encoding/binary"

// Limits on the search for shifted content.
const (
	MinSignedBlockSize = 1 << 10
	MaxSignedBlockSize = 64 << 10
	MaxSignedBytes     = 16 << 20 // of the old file, in one Sign
	MaxSignedBlocks    = 1 << 20  // in all unanswered Signs
	MaxCopies          = 1024     // in one claim
)

// Sign asks for the signatures of a run of blocks of an entry's old file.
type Sign struct {
	Entry     uint64
	BlockSize int // a power of two
	First     int64
	Count     int
}

func (m *Sign) fields(w *wire) {
	w.uint64(&m.Entry)
	number(w, "block size", &m.BlockSize, MaxSignedBlockSize)
	number(w, "block", &m.First, MaxFileSize/MinSignedBlockSize)
	number(w, "block count", &m.Count, MaxSignedBytes/MinSignedBlockSize)
	if m.BlockSize < MinSignedBlockSize || m.BlockSize&(m.BlockSize-1) != 0 || m.Count == 0 || m.Count*m.BlockSize > MaxSignedBytes {
		w.fail("%d blocks of %d bytes", m.Count, m.BlockSize)
	}
}

// A Signature stands for one block of an old file. Neither part resists forgery.
type Signature struct {
	Rolling uint32 // can be updated as a search moves along
	CRC     uint32 // CRC-32C
}

// Signatures answers the Sign that starts at First. It stops short where the old file cannot be read.
type Signatures struct {
	Entry  uint64
	First  int64
	Blocks []Signature
}

func (m *Signatures) fields(w *wire) {
	w.uint64(&m.Entry)
	number(w, "block", &m.First, MaxFileSize/MinSignedBlockSize)
	list(w, "signature", &m.Blocks, MaxSignedBytes/MinSignedBlockSize, func(s *Signature) {
		w.fixed32(&s.Rolling)
		w.fixed32(&s.CRC)
	})
}

func (w *wire) fixed32(value *uint32) {
	if w.decoding {
		*value = binary.LittleEndian.Uint32(w.take(4))
	} else {
		w.data = binary.LittleEndian.AppendUint32(w.data, *value)
	}
}

// A Copy says that Length bytes, At bytes into a chunk, are those at From in the old file.
type Copy struct {
	At, Length int
	From       int64
}

// copies holds the optional fields of a Check: a list of copies for each claim.
func (w *wire) copies(claims []Claim) {
	present := false
	for _, claim := range claims {
		present = present || len(claim.Copies) > 0
	}
	if !w.optional(present) {
		return
	}
	for i := range claims {
		list(w, "copy", &claims[i].Copies, MaxCopies, func(c *Copy) {
			number(w, "offset", &c.At, ChunkSize)
			number(w, "length", &c.Length, ChunkSize)
			number(w, "offset", &c.From, MaxFileSize)
		})
	}
}

// Identify comes before the Answer to a file that may lie at the receiver under another name.
type Identify struct {
	Entry uint64
}

func (m *Identify) fields(w *wire) { w.uint64(&m.Entry) }

// Fingerprint answers Identify with a hash of samples of the file, or zeros if it cannot be read.
type Fingerprint struct {
	Entry uint64
	Hash  Hash
}

func (m *Fingerprint) fields(w *wire) {
	w.uint64(&m.Entry)
	w.hash(&m.Hash)
}
