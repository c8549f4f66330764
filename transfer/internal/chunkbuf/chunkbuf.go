// Package chunkbuf has chunk-sized memory for work that must not wait for one of the engine's buffers.
package chunkbuf

import (
	"sync"

	"github.com/warp/warp/protocol"
)

// A Buffer holds one chunk.
type Buffer = [protocol.ChunkSize]byte

var (
	pool  = sync.Pool{New: func() any { return new(Buffer) }}
	zeros Buffer
)

// Get returns a buffer with any content.
func Get() *Buffer { return pool.Get().(*Buffer) }

// Put takes back a buffer from Get.
func Put(b *Buffer) { pool.Put(b) }

// Zeros returns what a hole of the given length reads as. The caller must not change it.
func Zeros(length int) []byte { return zeros[:length] }
