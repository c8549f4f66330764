//go:build !amd64 || purego

package planes

func splitFast([][]byte, []byte) int { return 0 }

func joinFast([]byte, [][]byte) int { return 0 }
