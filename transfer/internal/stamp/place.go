package stamp

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/warp/warp/protocol"
)

// PlaceOf returns what another program can know a directory by, or zero. On a shared file system
// that program may run on another host, where the device has another number.
func PlaceOf(path string, shared bool) protocol.Place {
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	info, err := os.Stat(path)
	parent, parentErr := os.Stat(filepath.Dir(path))
	if err != nil || parentErr != nil || Of(info).Inode == 0 {
		return protocol.Place{}
	}
	hash := fnv.New64a()
	if shared {
		fmt.Fprintf(hash, "%d/%s", Of(parent).Inode, filepath.Base(path))
	} else {
		fmt.Fprintf(hash, "%d/%d", Host(), Of(info).Device)
	}
	return protocol.Place{Inode: Of(info).Inode, Context: hash.Sum64(), Shared: shared}
}

// IsAt reports whether the directory at path, which info describes, is the one that place names.
func IsAt(place protocol.Place, path string, info fs.FileInfo) bool {
	return place.Inode != 0 && Of(info).Inode == place.Inode && PlaceOf(path, place.Shared) == place
}
