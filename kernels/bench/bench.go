// Package bench embeds the kernels that only benchmarks run.
package bench

import _ "embed" // for the PTX

// Variants is the module of the alternatives to kernels.Frames that benchmarks compare it with.
//
//go:embed variants.ptx
var Variants string
