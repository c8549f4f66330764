package protocol

// Features is a set of additions to version 1. An end uses one only if both Hellos have it.
// docs/protocol.md says what each adds.
type Features uint64

// KnownFeatures are those that this package speaks.
const KnownFeatures Features = 0

// Has reports whether f holds all of wanted.
func (f Features) Has(wanted Features) bool { return f&wanted == wanted }
