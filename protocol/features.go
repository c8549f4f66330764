package protocol

// Features is a set of additions to version 1. An end uses one only if both Hellos have it.
// docs/features.md says what each adds.
type Features uint64

// The features.
const (
	Syncs       Features = 1 << 0 // listings, deletions, attributes, and the change in a Result
	DryRuns     Features = 1 << 1
	Bases       Features = 1 << 2 // differences from a base
	JPEGPacking Features = 1 << 4
	Slides2     Features = 1 << 5  // slide bundles of version 2, and Uncoded
	Shifts      Features = 1 << 8  // signatures of an old file, and copies from it
	Moves       Features = 1 << 9  // fingerprints
	Fleets      Features = 1 << 10 // receivers forward frames to each other
	Estimates   Features = 1 << 13 // the size of a job, before it is accepted
	FailKinds   Features = 1 << 14 // the kind in a Fail
	CleanCodes  Features = 1 << 15 // pairing ignores quotes and invisible characters around a code
	Places      Features = 1 << 16 // the destination in an Accept
	Ciphers     Features = 1 << 17 // the cipher that an Ack asks for
)

// KnownFeatures are those that this package speaks.
const KnownFeatures = Ciphers | Fleets | Places | JPEGPacking | Syncs | DryRuns | Bases | FailKinds | CleanCodes | Shifts | Moves | Estimates | Slides2

// Has reports whether f holds all of wanted.
func (f Features) Has(wanted Features) bool { return f&wanted == wanted }
