//go:build !amd64 || purego

package residual

var (
	markChangesFast  = markChanges
	markContextsFast = markContexts
	measureFast      = measure
	splitFast        = split
	findContextsFast = findContexts
	joinFast         = join
	encodeFast       = encode
	decodeFast       = decode
)
