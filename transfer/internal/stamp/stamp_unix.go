//go:build linux || darwin

package stamp

import (
	"io/fs"
	"syscall"
)

//nolint:unconvert // the fields' types differ between platforms
func (s *Stamp) addSystem(info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	s.ID = ID{uint64(stat.Dev), stat.Ino}
	s.ChangeTime = changeTime(stat).Nano()
	s.Links = uint64(stat.Nlink)
	s.Allocated = stat.Blocks * 512
	s.Sparse = s.Allocated < stat.Size
}
