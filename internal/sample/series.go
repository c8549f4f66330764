package sample

import (
	"math"
	"math/rand/v2"
)

// valueBits gives the exponent and mantissa bits of each type, by its name in safetensors.
var valueBits = map[string][2]int{"BF16": {8, 7}, "F16": {5, 10}, "F32": {8, 23}, "F8_E4M3": {4, 3}, "F8_E5M2": {5, 2}}

// Step returns count values of a type (BF16, F16, F32, F8_E4M3, F8_E5M2 or I8) before and
// after a step of training. The weights are normal with a deviation of 1, and are rounded
// from master weights that move by a normal amount with the given deviation.
func Step(dtype string, count int, deviation float64, seed uint64) (before, after []byte) {
	r, bits := rand.New(newSource(seed)), valueBits[dtype]
	for range count {
		weight := r.NormFloat64()
		before = appendValue(before, bits[0], bits[1], weight)
		after = appendValue(after, bits[0], bits[1], weight+deviation*r.NormFloat64())
	}
	return before, after
}

func appendValue(dst []byte, exponent, mantissa int, x float64) []byte {
	if exponent == 0 {
		return append(dst, byte(int(math.Round(20*x))))
	}
	// Scaled to float64's bias, the value needs only its mantissa rounded, subnormal or not.
	scaled := math.Float64bits(math.Ldexp(math.Abs(x), 1<<(exponent-1)-1024))
	value := (scaled+1<<(51-mantissa))>>(52-mantissa) | math.Float64bits(x)>>63<<(exponent+mantissa)
	for shift := 0; shift < exponent+mantissa; shift += 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst
}
