package send

import (
	"sync"

	"github.com/warp/warp/protocol"
)

// replies pairs the requests of one kind about an entry with the receiver's replies.
type replies[T any] struct {
	mu      sync.Mutex
	waiting map[int64]chan T // by the number with which the reply names its request
}

// ask sends a request, and returns a channel that yields the reply, or is closed if none will come.
func (r *replies[T]) ask(about *content, number int64, request protocol.Message) <-chan T {
	reply := make(chan T, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !about.sendIfOpen(request) {
		close(reply)
		return reply
	}
	if r.waiting == nil {
		r.waiting = map[int64]chan T{}
	}
	r.waiting[number] = reply
	return reply
}

// answer passes a reply on, and reports whether it was awaited.
func (r *replies[T]) answer(number int64, value T) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	reply, awaited := r.waiting[number]
	if awaited {
		delete(r.waiting, number)
		reply <- value
	}
	return awaited
}

// close ends all waits. The entry's content must be closed first.
func (r *replies[T]) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, reply := range r.waiting {
		close(reply)
	}
	r.waiting = nil
}
