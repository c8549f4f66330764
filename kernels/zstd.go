package kernels

import _ "embed" // for the PTX

// Zstd is the module that writes and reads the zstd packing.
//
//go:embed zstd.ptx
var Zstd string
