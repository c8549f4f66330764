package source

import (
	"os"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/directio"
)

// Mappable returns the open file and the offset of count chunks from first on, or nil if they are
// better read: from the disk, through a view, or from holes, which a mapping would fill with pages.
// Unchanged must follow each use of them.
func (f *File) Mappable(first int64, count int) (file *os.File, offset int64) {
	if f.view != nil || f.stamp.Sparse {
		return nil, 0
	}
	offset = (f.skip + first) * protocol.ChunkSize
	file, err := f.open()
	if err != nil || !directio.Cached(file, f.stamp.Size, offset, count*protocol.ChunkSize) {
		return nil, 0
	}
	return file, offset
}
