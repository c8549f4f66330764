package cudadriver_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
)

func TestCopiesWithAndWithoutBatches(t *testing.T) {
	gputest.Require(t)
	d, err := cudadriver.Open(0)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	const size = 1 << 16
	device, allocErr := d.Alloc(size)
	host, hostErr := d.AllocHost(2 * size)
	stream, streamErr := d.NewStream()
	if err := errors.Join(allocErr, hostErr, streamErr); err != nil {
		t.Fatal(err)
	}
	cut := func(memory []byte) []cudadriver.Copy {
		return []cudadriver.Copy{{Host: memory[:7], Device: device + size - 7}, {Device: device}, {Host: memory[7:size], Device: device}}
	}
	for seed := range uint64(2) {
		sample.Random(host, seed)
		stream.UploadAll(cut(host))
		stream.DownloadAll(cut(host[size:]))
		if err := stream.Wait(); err != nil || !bytes.Equal(host[:size], host[size:]) {
			t.Errorf("round %d: the bytes differ, or %v", seed, err)
		}
		d.ForgetBatches()
	}
}
