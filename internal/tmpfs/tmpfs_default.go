//go:build !linux

package tmpfs

import (
	"os"
	"time"
)

// Holds reports whether a file or a directory is in memory.
func Holds(*os.File) bool { return false }

func collapse(*os.File, int64, int64) (time.Duration, bool) { return 0, false }

// Map returns the zero Mapping.
func Map(*os.File, int64, int64) Mapping { return Mapping{} }

// Write fails.
func (*Mapping) Write(int64, ...[]byte) bool { return false }

// Close does nothing.
func (*Mapping) Close() {}
