package moves

import (
	"io"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
)

const (
	sampleCount = 8
	sampleSize  = 4096
)

// Fingerprint hashes evenly spaced samples of a file, or all of a small one. It tells files of
// one size apart, such as the shards of a model, without reading them.
func Fingerprint(file io.ReaderAt, size int64) (protocol.Hash, error) {
	samples := make([]byte, min(size, sampleCount*sampleSize))
	count := sampleCount
	if size <= sampleCount*sampleSize {
		count = 1
	}
	length := len(samples) / count
	for i := range count {
		offset := int64(i) * (size - int64(length)) / (sampleCount - 1)
		if n, err := file.ReadAt(samples[i*length:][:length], offset); n < length {
			return protocol.Hash{}, err
		}
	}
	return blake3.Sum256(samples), nil
}
