package source

import (
	"io/fs"
	"runtime"

	"github.com/warp/warp/protocol"
)

// ModeBits returns the mode with which an entry is offered.
func ModeBits(info fs.FileInfo) uint32 { return modeBitsOn(runtime.GOOS, info.Mode()) }

// Windows has no modes, and Go makes up ones that let everybody write.
func modeBitsOn(system string, mode fs.FileMode) uint32 {
	if system == "windows" {
		mode &^= 0o022
	}
	return protocol.ModeBits(mode)
}

// IsLink reports whether an entry is a symbolic link or, on Windows, a junction. Go calls that
// irregular, and reads its target as a link's.
func IsLink(path string, info fs.FileInfo) bool {
	if info.Mode().Type() == fs.ModeIrregular {
		_, err := Readlink(path)
		return err == nil
	}
	return info.Mode()&fs.ModeSymlink != 0
}
