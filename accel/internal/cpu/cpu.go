// Package cpu is the engine that seals and opens frames on the calling goroutine.
package cpu

import (
	"sync"

	"github.com/warp/warp/protocol"
)

// An Engine shares a limited number of coders, and so of their scratch memory,
// among any number of goroutines.
type Engine struct {
	running chan struct{}

	mu   sync.Mutex
	idle []*protocol.Coder // a stack, so that a light load keeps using the same few
}

// New returns an engine that works on at most the given number of frames at once.
func New(cores int) *Engine {
	return &Engine{running: make(chan struct{}, cores)}
}

// Seal is protocol.Coder's Seal.
func (e *Engine) Seal(key *protocol.Key, f *protocol.Frame) error {
	coder := e.take()
	defer e.put(coder)
	coder.Seal(key, f)
	return nil
}

// Open is protocol.Coder's Open.
func (e *Engine) Open(key *protocol.Key, f *protocol.Frame) error {
	coder := e.take()
	defer e.put(coder)
	return coder.Open(key, f)
}

// Hash is protocol.HashPiece.
func (e *Engine) Hash(p protocol.Piece, data []byte) protocol.Hash {
	e.running <- struct{}{}
	defer func() { <-e.running }()
	return protocol.HashPiece(p, data)
}

func (e *Engine) take() *protocol.Coder {
	e.running <- struct{}{}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) == 0 {
		return new(protocol.Coder)
	}
	coder := e.idle[len(e.idle)-1]
	e.idle = e.idle[:len(e.idle)-1]
	return coder
}

func (e *Engine) put(coder *protocol.Coder) {
	e.mu.Lock()
	e.idle = append(e.idle, coder)
	e.mu.Unlock()
	<-e.running
}
