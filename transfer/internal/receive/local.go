package receive

import (
	"sync"

	"github.com/warp/warp/protocol"
)

// A LocalInput takes frames from a sender in this process, which neither packs nor encrypts them.
type LocalInput struct {
	mu     sync.RWMutex
	opener *opener // of the session under way, if there is one
}

// Write stores a frame whose pieces have their hashes. An error ends the receiver's session.
func (i *LocalInput) Write(frame *protocol.Frame) {
	i.mu.RLock()
	defer i.mu.RUnlock()
	if o := i.opener; o != nil {
		o.session.End(o.write(frame, false, func() {}))
	}
}

// set waits for the writes that are under way. It does nothing to a nil LocalInput.
func (i *LocalInput) set(o *opener) {
	if i != nil {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.opener = o
	}
}
