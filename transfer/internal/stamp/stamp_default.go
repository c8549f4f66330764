//go:build !linux && !darwin

package stamp

import "io/fs"

func (s *Stamp) addSystem(fs.FileInfo) { s.ChangeTime = s.ModTime }
