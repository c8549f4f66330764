package receive

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chunkbuf"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/moves"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
)

var errMovedChanged = errors.New("the receiver's copy under another name changed while it was being compared; sync again")

// A locator holds back the answer for a file that may be in the destination under another
// name, until the sender's fingerprint has told.
type locator struct {
	session   *session.Session
	finder    *moves.Finder // nil unless this is a sync
	finalizer *finalizer
	waiting   map[uint64]*entry // each with a reference; only the goroutine that reads messages uses it
}

func newLocator(s *session.Session, top *destination, finalizer *finalizer) *locator {
	l := &locator{session: s, finalizer: finalizer, waiting: map[uint64]*entry{}}
	if top.comparer != nil && s.Link.Has(protocol.Moves) {
		l.finder = top.comparer.Moves(s.Ctx, top.top())
	}
	return l
}

// pathInMirror returns the path of an entry below a sync's top.
func pathInMirror(e *entry) string {
	_, path, _ := strings.Cut(e.path(), "/")
	return path
}

// identify asks for the file's fingerprint if it has candidates, and reports whether it did.
func (l *locator) identify(e *entry) bool {
	if l.finder == nil || e.offer.Kind != protocol.File {
		return false
	}
	// A small file that replaces another was most likely edited, and is not worth a round trip on a guess.
	sameTime := e.existed && e.offer.Size < shift.MinSize
	if !l.finder.Expect(pathInMirror(e), e.offer.Size, e.offer.ModTime, sameTime) {
		return false
	}
	e.ref()
	l.waiting[e.id] = e
	l.session.Link.Send(&protocol.Identify{Entry: e.id})
	return true
}

// identified has a worker look for the file, and answer its offer.
func (l *locator) identified(m *protocol.Fingerprint) error {
	e := l.waiting[m.Entry]
	if e == nil {
		return failure.Violation("a fingerprint that was not asked for")
	}
	delete(l.waiting, m.Entry)
	f, s := e.kind.(*file), l.session
	s.Go(func() error {
		return s.Work(func() error {
			oldFits := func() bool { return f.oldHasFingerprint(e.offer.Size, m.Hash) }
			if found := l.finder.Find(pathInMirror(e), e.offer.Size, e.offer.ModTime, m.Hash, oldFits); found != nil {
				f.moved = &moved{from: found}
			}
			f.answer(s, e)
			l.finalizer.release(e)
			return nil
		})
	})
	return nil
}

// finish notes that no offer follows.
func (l *locator) finish() {
	if l.finder != nil {
		l.finder.Finish()
	}
}

func (f *file) oldHasFingerprint(size int64, want protocol.Hash) bool {
	var hash protocol.Hash
	return f.store.OutdatedSize() == size && f.store.ViewOld(func(old io.ReaderAt) (err error) {
		hash, err = moves.Fingerprint(old, size)
		return err
	}) == nil && hash == want
}

// moved is the state of a file whose kept chunks come from another name.
type moved struct {
	from    *moves.Candidate
	differs atomic.Bool // some chunk has to be sent after all
	small   bool        // the file has one chunk, which has matched and is not yet written
}

// readKept fills dst with what is here of a chunk, and returns how to use that if it is right.
func (f *file) readKept(piece protocol.Piece, dst []byte) (found bool, use func(int64, []byte) error, err error) {
	chunk := int64(piece.Chunk)
	if f.moved == nil || f.store.Resumed().Has(chunk) {
		found, err = f.store.ReadKept(chunk, dst)
		return found, f.store.Keep, err
	}
	n, _ := f.moved.from.ReadAt(dst, chunk*protocol.ChunkSize) // what cannot be read is sent
	if use = f.store.Write; piece.Whole {
		// Writing it now would hold a descriptor for each of thousands of files, until their Ends come.
		use = func(int64, []byte) error {
			f.moved.small = true
			return nil
		}
	}
	return n == len(dst), use, nil
}

// writeMoved writes the small file that readKept has put off.
func (f *file) writeMoved(o *session.Outcome) error {
	if !f.moved.small {
		return nil
	}
	buffer := chunkbuf.Get()
	defer chunkbuf.Put(buffer)
	content := buffer[:o.Size]
	if n, _ := f.moved.from.ReadAt(content, 0); n < len(content) || protocol.HashPiece(protocol.PieceOf(0, o.Size, 0), content) != o.Hash {
		return errMovedChanged
	}
	return f.store.Write(0, content)
}
