package stage

import (
	"io/fs"
	"os"
)

func lock(*os.File) bool                   { return true }
func link(from, to string) error           { return os.Link(from, to) }
func isOwnDirectory(info fs.FileInfo) bool { return info.IsDir() }
