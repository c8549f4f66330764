//go:build !amd64 || purego

package coef

// Nonzero returns a bit for each coefficient that is not zero.
func (b *Block) Nonzero() uint64 { return b.nonzeroPlain() }

func (*model) acFast(*blockState) bool { return false }

func (c *encoder) addFast(symbols []symbol, t *tables) { c.add(symbols, t) }
