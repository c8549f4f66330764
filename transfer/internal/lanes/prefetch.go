package lanes

// spareFrames wait in the queue besides one for each lane.
const spareFrames = 2

// A lead is how many more frames are in the making, so that the queue lasts while a disk or
// a GPU takes its time. It stays as short as will do: frames are then still in cache when
// they leave, and a change of codec takes effect soon.
type lead struct {
	frames int
	unused int // the least that the queue has held in this round
}

// depth is how many frames may be queued or in the making.
func (l *lead) depth(p plan) int { return p.lanes() + spareFrames + l.frames }

// taken notes what a lane has left behind.
func (l *lead) taken(p plan, queued, making int) {
	l.unused = min(l.unused, queued)
	if queued == 0 && making+1 >= l.depth(p) {
		l.frames += l.depth(p) / 2
	}
}

func (l *lead) endRound(p plan, queued int) {
	surplus := max(l.unused-p.lanes()-spareFrames, 0)
	l.frames, l.unused = max(l.frames-(surplus+1)/2, 0), queued
}
