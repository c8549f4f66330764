//go:build !linux

package source

import "os"

// nextData finds no holes here. They travel as zeros, which any codec shrinks to
// almost nothing and the receiver does not write.
func nextData(_ *os.File, start int64) int64 { return start }

func readAhead(*os.File, int64, int64) {}
