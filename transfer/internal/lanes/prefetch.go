package lanes

// spareFrames wait in the queue besides one for each lane.
const spareFrames = 2

// prefetch is how many extra frames to prepare, so that the send queue does not empty while a disk
// or a GPU is slow. It is kept as small as possible: frames are then still in cache when they
// are sent, and a change of codec takes effect soon.
type prefetch struct {
	frames int
	unused int // the least that the queue has held in this round
}

// depth is how many frames may be queued or in preparation.
func (l *prefetch) depth(p plan) int { return p.lanes() + spareFrames + l.frames }

// taken is called after a lane takes a frame. It grows the prefetch if that has emptied the queue.
func (l *prefetch) taken(p plan, queued, preparing int) {
	l.unused = min(l.unused, queued)
	if queued == 0 && preparing+1 >= l.depth(p) {
		l.frames += l.depth(p) / 2
	}
}

func (l *prefetch) endRound(p plan, queued int) {
	surplus := max(l.unused-p.lanes()-spareFrames, 0)
	l.frames, l.unused = max(l.frames-(surplus+1)/2, 0), queued
}
