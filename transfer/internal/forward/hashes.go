package forward

import (
	"sync"

	"github.com/warp/warp/protocol"
)

// hashGeneration hashes, which stand for 64 GiB, are remembered at least, and twice as many at most.
const hashGeneration = 1 << 16

// Hashes has each chunk read and hashed once, however many receivers may have it already.
// The zero value is ready for use.
type Hashes struct {
	mu            sync.Mutex
	recent, older map[Key]*knownHash
}

type knownHash struct {
	mu    sync.Mutex
	hash  protocol.Hash
	known bool
}

// Get returns a chunk's hash, and calls compute unless another caller has, with success.
func (h *Hashes) Get(key Key, compute func() (protocol.Hash, error)) (hash protocol.Hash, err error) {
	k := h.entry(key)
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.known {
		k.hash, err = compute()
		k.known = err == nil
	}
	return k.hash, err
}

func (h *Hashes) entry(key Key) *knownHash {
	h.mu.Lock()
	defer h.mu.Unlock()
	if k := h.recent[key]; k != nil {
		return k
	}
	if k := h.older[key]; k != nil {
		return k
	}
	if h.recent == nil || len(h.recent) == hashGeneration {
		h.recent, h.older = map[Key]*knownHash{}, h.recent
	}
	h.recent[key] = &knownHash{}
	return h.recent[key]
}
