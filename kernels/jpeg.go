package kernels

import _ "embed" // for the PTX

// JPEG is the module that goes between JPEG scans and their coefficients.
//
//go:embed jpeg.ptx
var JPEG string
