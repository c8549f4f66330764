package cpu

import (
	"math"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
)

// Cipher returns the cipher that is faster on this processor. AES wins only where the
// processor has instructions for it, which is also where it runs in constant time.
var Cipher = sync.OnceValue(func() protocol.Cipher {
	const size, tries = 16 << 10, 6
	var coders [protocol.AES + 1]protocol.Coder
	best := [...]time.Duration{math.MaxInt64, math.MaxInt64}
	f := protocol.Frame{Pieces: []protocol.Piece{{Length: size}}, Content: make([]byte, size)}
	for range tries {
		for c := range coders {
			f.Cipher = protocol.Cipher(c)
			start := time.Now()
			coders[c].Seal(new(protocol.Key), &f) // under no key, as the result is dropped
			best[c] = min(best[c], time.Since(start))
		}
	}
	if best[protocol.AES] < best[protocol.ChaCha] {
		return protocol.AES
	}
	return protocol.ChaCha
})
