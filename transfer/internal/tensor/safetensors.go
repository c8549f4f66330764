package tensor

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// maxEntrySize bounds the JSON of one tensor, and so the memory for its shape.
const maxEntrySize = 4096

// listSafetensors reads the header, a JSON object that follows its length.
func listSafetensors(file io.ReaderAt, size int64, length []byte) (tensors []Tensor, err error) {
	headerSize := binary.LittleEndian.Uint64(length)
	if headerSize > uint64(min(maxHeaderSize, size-8)) {
		return nil, fmt.Errorf("a header of %d bytes exceeds the file, or the limit of %d", headerSize, maxHeaderSize)
	}
	start := 8 + int64(headerSize)
	header := json.NewDecoder(io.NewSectionReader(file, 8, start-8))
	if _, err := header.Token(); err != nil {
		return nil, err
	}
	for header.More() {
		key, err := header.Token()
		var text json.RawMessage
		if err == nil {
			err = header.Decode(&text)
		}
		if err != nil {
			return nil, err
		}
		name, _ := key.(string)
		if name == "__metadata__" {
			continue
		}
		if len(tensors) == maxTensors {
			return nil, fmt.Errorf("more than %d tensors", maxTensors)
		}
		t, err := parseEntry(name, text, start, size)
		if err != nil {
			return nil, fmt.Errorf("tensor %d: %w", len(tensors), err)
		}
		tensors = append(tensors, t)
	}
	_, err = header.Token()
	return tensors, err
}

func parseEntry(name string, text []byte, start, size int64) (Tensor, error) {
	var entry struct {
		DType   string   `json:"dtype"`
		Shape   []int64  `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	if len(name) > maxNameSize || len(text) > maxEntrySize {
		return Tensor{}, fmt.Errorf("its name or its entry exceeds the limit of %d bytes", maxNameSize)
	}
	if err := json.Unmarshal(text, &entry); err != nil {
		return Tensor{}, err
	}
	switch from, to := entry.Offsets[0], entry.Offsets[1]; {
	case len(entry.Shape) > maxDimensions:
		return Tensor{}, fmt.Errorf("more than %d dimensions", maxDimensions)
	case from < 0 || to < from || to > size-start:
		return Tensor{}, fmt.Errorf("the offsets %d and %d lie outside the file", from, to)
	default:
		return Tensor{name, entry.DType, entry.Shape, start + from, to - from}, nil
	}
}
