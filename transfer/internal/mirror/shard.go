package mirror

import (
	"errors"

	"github.com/warp/warp/internal/shard"
	"github.com/warp/warp/transfer/internal/stamp"
	"github.com/warp/warp/transfer/internal/store"
)

// Every shard lists every directory, and so sets its mode and time after its own last change
// there. Whichever shard is the last to change a directory thus leaves it right.

const errShared = store.Conflict("an entry of another kind has this name at the destination, which other shards may be using; run one sync without --shard")

var errShardOfFile = errors.New("--shard divides the files of a directory, but the source is one file")

// A share picks one shard's entries out of a scan of the whole tree.
type share struct {
	shard.Shard
	linked map[stamp.ID]bool // files with several names, and whether they are in the share
}

// has puts all names of a file in the share of the first, so that they can be linked.
// What cannot be examined is in every share, since it may hide some of each.
func (s *share) has(f *found) bool {
	if s.Count <= 1 || f.info == nil || f.isDir() {
		return true
	}
	file := stamp.Of(f.info)
	if file.Links < 2 {
		return s.Owns(f.path)
	}
	if _, seen := s.linked[file.ID]; !seen {
		s.linked[file.ID] = s.Owns(f.path)
	}
	return s.linked[file.ID]
}
