package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/store"
)

// parallelCommits lets flushes and copies from old files overlap.
const parallelCommits = 8

// An incoming entry has been offered and is not yet settled. Whoever works on it
// counts as a user, and so do a directory's entries; the last user to leave a
// complete or failed entry settles it.
type incoming struct {
	id     uint64
	offer  *protocol.Offer
	parent *incoming   // nil for the destination itself
	dir    *store.Dir  // of a directory, unless it was left out
	file   *store.File // of a file, unless it goes to a stream
	kept   spans.Set

	mu      sync.Mutex
	users   int
	closing bool // it takes no new user
	sink    sink // of a file
	ended   chan struct{}
	end     *protocol.End
	status  protocol.Status
	reason  string
	flawed  bool // an entry of this directory was left out

	have                   spans.Set // chunks that are written, or being written
	tree                   protocol.Tree
	whole                  bool  // a piece was hashed as the only one
	length, extent, reused int64 // the chunks' total length, and where the last one ends
}

// path is built on demand, so that deep trees cost no more memory than flat ones.
func (e *incoming) path() string {
	if e.offer.Depth == 0 {
		return e.offer.Name
	}
	return e.parent.path() + "/" + e.offer.Name
}

func (e *incoming) use() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.users++
}

// useFile returns the file with the given number, for the caller to use, or nil
// if that takes no more content: it was left out while some was on its way.
func (r *receiver) useFile(id uint64) (*incoming, error) {
	r.mu.Lock()
	e, offered := r.pending[id], id < r.offers
	r.mu.Unlock()
	if !offered || e != nil && e.offer.Kind > protocol.Stream {
		return nil, violation("content for entry %d, which is no file on offer", id)
	}
	if e == nil {
		return nil, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing || e.sink == nil || !e.status.Arrived() {
		return nil, nil
	}
	e.users++
	return e, nil
}

// fail leaves an entry out, unless err is nil. It returns the errors that must
// end the whole transfer.
func (r *receiver) fail(e *incoming, err error) error {
	switch {
	case err == nil:
	case errors.Is(err, context.Canceled): // the next session takes the entry up
		return err
	case r.store == nil:
		return fmt.Errorf("cannot write to the output: %w", cause(err))
	case store.Fatal(err):
		return fmt.Errorf("cannot write %q in %q: %w; finished files stay, and running both commands again resumes", e.path(), r.out, cause(err))
	case errors.Is(err, store.ErrConflict):
		e.leaveOut(protocol.Conflict, err.Error())
	default:
		e.leaveOut(protocol.Skipped, "the receiver cannot store it: "+cause(err).Error())
	}
	return nil
}

func (e *incoming) leaveOut(status protocol.Status, reason string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.status.Arrived() {
		if e.ended != nil && e.end == nil {
			close(e.ended)
		}
		e.status, e.reason = status, reason
	}
}

// add records a chunk before it is written. Each comes once, with the length
// that its place in the file calls for.
func (e *incoming) add(piece protocol.Piece) error {
	chunk, length := int64(piece.Chunk), piece.Length
	e.mu.Lock()
	defer e.mu.Unlock()
	fits := chunk < protocol.Chunks(e.offer.Size) && length == protocol.ChunkLength(e.offer.Size, chunk)
	if e.offer.Kind == protocol.Stream {
		fits = length > 0 && chunk < e.have.Count()+protocol.MaxSpans
	}
	if !fits || !e.have.Add(chunk) || len(e.have) > protocol.MaxSpans {
		return violation("chunk %d of %q does not fit, or comes twice", chunk, e.path())
	}
	e.tree.Add(piece.Chunk, piece.Hash)
	e.whole = e.whole || piece.Whole
	e.length += int64(length)
	e.extent = max(e.extent, chunk*protocol.ChunkSize+int64(length))
	return nil
}

func (r *receiver) ended(m *protocol.End) error {
	e, err := r.useFile(m.Entry)
	if e == nil {
		return err
	}
	e.mu.Lock()
	valid := e.end == nil && (e.offer.Kind == protocol.Stream || m.Size == e.offer.Size)
	if valid && e.status.Arrived() {
		e.end = m
		close(e.ended)
	}
	e.mu.Unlock()
	if !valid {
		return violation("%q ends twice, or at another size than was offered", e.path())
	}
	return r.doneWith(e)
}

func (r *receiver) abandoned(m *protocol.Abandon) error {
	e, err := r.useFile(m.Entry)
	if e == nil {
		return err
	}
	if r.store == nil {
		return fmt.Errorf("the output was cut short: %s", m.Reason)
	}
	if slide, ok := e.sink.(*slideSink); ok {
		slide.withdrawn.Store(true)
	}
	e.leaveOut(m.Status, m.Reason)
	return r.doneWith(e)
}

// lastOut ends one use of e, and reports whether the caller must now see it settled.
func (e *incoming) lastOut() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.users--
	awaitsContent := e.sink != nil && e.status.Arrived() && (e.end == nil || e.length < e.end.Size)
	e.closing = e.users == 0 && !awaitsContent
	return e.closing
}

// doneWith ends one use of e. It leaves what may wait for the disk to others.
func (r *receiver) doneWith(e *incoming) error {
	switch {
	case !e.lastOut():
		return nil
	case !e.status.Arrived() || e.offer.Kind > protocol.Directory:
		return r.settle(e)
	}
	r.toCommit.push(e)
	return nil
}

func (r *receiver) commitQueued() error {
	var commits errgroup.Group
	commits.SetLimit(parallelCommits)
	err := r.toCommit.drain(r.ctx, func(e *incoming) error {
		commits.Go(func() error {
			r.end(r.commit(e))
			return nil
		})
		return r.ctx.Err()
	}, nil)
	return errors.Join(err, commits.Wait())
}

// commit completes an entry that has no user left, and settles it.
func (r *receiver) commit(e *incoming) (err error) {
	start := time.Now()
	switch {
	case e.parent == nil:
		return r.conclude()
	case !e.status.Arrived():
	case e.dir != nil:
		err = e.dir.Finish(!e.flawed)
	case !e.verified():
		e.sink.Discard()
		return fmt.Errorf("%q does not have the hash that its sender computed, so it was not kept; suspect faulty memory at either end", e.path())
	default:
		e.status, err = e.sink.Commit(e.end.Size, e.end.Hash)
	}
	r.load.disk.since(start)
	if err := r.fail(e, err); err != nil {
		return err
	}
	return r.settle(e)
}

func (e *incoming) verified() bool {
	chunks := protocol.Chunks(e.end.Size)
	hash, complete := e.tree.Sum(chunks)
	return complete && hash == e.end.Hash && e.whole == (chunks == 1) && e.length == e.end.Size && e.extent == e.end.Size
}
