package sample

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// A Tensor is a vector for Safetensors.
type Tensor struct {
	Name, DType string
	Data        []byte
}

// Safetensors returns a file of the tensors, in their order. The note lengthens its header.
func Safetensors(note string, tensors ...Tensor) []byte {
	entries, data := []string{fmt.Sprintf(`"__metadata__":{"note":%q}`, note)}, []byte(nil)
	for _, t := range tensors {
		size := max((valueBits[t.DType][0]+valueBits[t.DType][1]+1)/8, 1)
		entries = append(entries, fmt.Sprintf(`%q:{"dtype":%q,"shape":[%d],"data_offsets":[%d,%d]}`,
			t.Name, t.DType, len(t.Data)/size, len(data), len(data)+len(t.Data)))
		data = append(data, t.Data...)
	}
	header := "{" + strings.Join(entries, ",") + "}"
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

// Model returns the given number of bf16 tensors, of count values each, before and after a
// step of training that changes about 1% of their values.
func Model(tensors, count int, seed uint64) (before, after []Tensor) {
	for i := range tensors {
		name := fmt.Sprintf("layers.%d.weight", i)
		old, now := Step("BF16", count, 1e-5, seed<<32+uint64(i))
		before, after = append(before, Tensor{name, "BF16", old}), append(after, Tensor{name, "BF16", now})
	}
	return before, after
}
