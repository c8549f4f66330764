//go:build !amd64 || purego

package residual

var (
	markChangesFast  = markChanges
	markContextsFast = markContexts
	rankFast         = rank
	measureFast      = measure
	splitFast        = split
	findContextsFast = findContexts
	joinFast         = join
	encodeFast       = encode
	decodeFast       = decode
)
