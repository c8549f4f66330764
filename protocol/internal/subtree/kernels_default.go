//go:build !amd64 || purego

package subtree

import "lukechampine.com/blake3/guts"

func nodeFast([]byte, uint64) (guts.Node, bool) { return guts.Node{}, false }
