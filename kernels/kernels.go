// Package kernels embeds warp's CUDA kernels as PTX, which the driver compiles for
// whatever GPU it finds. After changing a source, run make kernels.
package kernels

import _ "embed" // for the PTX

// Frames is the module that seals and opens frames.
//
//go:embed frames.ptx
var Frames string

// Delta is the module that codes frames as differences from a base.
//
//go:embed delta.ptx
var Delta string

// Slides is the module that codes slide families.
//
//go:embed slides.ptx
var Slides string

// Coef is the module that codes DCT coefficients, for the JPEG packing and for slides.
//
//go:embed coef.ptx
var Coef string
