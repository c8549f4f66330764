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
	file := SafetensorsHeader(note, tensors...)
	for _, t := range tensors {
		file = append(file, t.Data...)
	}
	return file
}

// SafetensorsHeader returns what comes before the tensors' data in such a file.
func SafetensorsHeader(note string, tensors ...Tensor) []byte {
	entries, offset := []string{fmt.Sprintf(`"__metadata__":{"note":%q}`, note)}, 0
	for _, t := range tensors {
		size := max((valueBits[t.DType][0]+valueBits[t.DType][1]+1)/8, 1)
		entries = append(entries, fmt.Sprintf(`%q:{"dtype":%q,"shape":[%d],"data_offsets":[%d,%d]}`,
			t.Name, t.DType, len(t.Data)/size, offset, offset+len(t.Data)))
		offset += len(t.Data)
	}
	header := "{" + strings.Join(entries, ",") + "}"
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
}

// Model returns the given number of bf16 tensors, of count values each, before and after a
// step of training that changes about 1% of their values.
func Model(tensors, count int, seed uint64) (before, after []Tensor) {
	for i := range tensors {
		old, now := Layer(i, count, seed)
		before, after = append(before, old), append(after, now)
	}
	return before, after
}

// Layer returns tensor number i of a Model.
func Layer(i, count int, seed uint64) (before, after Tensor) {
	name := fmt.Sprintf("layers.%d.weight", i)
	old, now := Step("BF16", count, 1e-5, seed<<32+uint64(i))
	return Tensor{name, "BF16", old}, Tensor{name, "BF16", now}
}
