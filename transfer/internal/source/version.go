package source

import "github.com/warp/warp/transfer/internal/stamp"

// Version identifies the content, among all walks of this process. ok is false where that is not simply the file's.
func (f *File) Version() (path string, version stamp.Stamp, ok bool) {
	version = f.stamp
	version.Allocated = 0 // changes as the system writes the file back
	return f.path, version, f.view == nil && f.skip == 0
}
