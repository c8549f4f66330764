package stage

import (
	"os"
	"path/filepath"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/store"
)

// Resumes reports whether an interrupted transfer has left anything.
func (s *Stage) Resumes() bool { return s.resumes }

// Resume moves what an interrupted transfer has left of an offered file into the copy, where the
// store checks it by content. The path starts at the destination's own name. Resume reports
// whether it has moved a whole file, and whether that has replaced one, as only overwrite allows.
func (s *Stage) Resume(path string, offer *protocol.Offer, overwrite bool) (moved, replaced bool) {
	if !s.resumes {
		return false, false
	}
	path = filepath.FromSlash(path)
	if offer.Size > protocol.ChunkSize {
		partial, journal := store.StateNames(offer.Name)
		s.move(filepath.Join(filepath.Dir(path), partial))
		s.move(filepath.Join(filepath.Dir(path), journal))
	}
	done, err := s.root.Lstat(filepath.Join(earlierDir, path))
	if err != nil || !done.Mode().IsRegular() || done.Size() != offer.Size || !done.ModTime().Equal(offer.ModTime) {
		return false, false
	}
	present, err := s.root.Lstat(filepath.Join(newDir, path))
	if err == nil && (!overwrite || !present.Mode().IsRegular() || os.SameFile(present, done)) {
		return false, false
	}
	return s.move(path), err == nil
}

// move reports success. What does not move is sent again.
func (s *Stage) move(path string) bool {
	from := filepath.Join(earlierDir, path)
	_ = s.root.Chmod(filepath.Dir(from), 0o700) // it may have been finished as read-only
	return s.root.Rename(from, filepath.Join(newDir, path)) == nil
}
