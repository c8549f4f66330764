package jpegcuda

import (
	"bytes"
	"testing"

	"github.com/warp/warp/internal/coef/coefcuda"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/kernels"
)

func TestLayoutsMatchTheKernels(t *testing.T) {
	if got := [...]int{sizeOf[jpeg.Table](), sizeOf[layout](), sizeOf[share](), sizeOf[span]()}; got != [...]int{272, 88, 56, 48} {
		t.Errorf("the sizes are %v", got)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The conformance suite in accel has the other tests, but cannot choose what shares a batch.
func TestABatchThatTakesSeveralRoundsAndPasses(t *testing.T) {
	gputest.Require(t)
	const count, room = 5, 64 << 10
	device := must(cudadriver.Open(0))
	defer device.Close()
	stream, launches := must(device.NewStream()), map[string]int{}
	c := must(New(device, must(device.Load(kernels.JPEG)), stream, coefcuda.New(device, must(device.Load(kernels.Coef)), stream)))
	c.room.tables, c.room.blocks = 8, 1000 // two frames, and one
	c.Launched = func(kernel string) { launches[kernel]++ }

	files := jpegtest.Files(count, 128, jpeg.YCbCr444, 95)
	var packing, unpacking []*Frame
	newFrame := func(content, packed []byte) *Frame {
		host, at := must(device.AllocHost(2*room)), must(device.Alloc(2*room))
		f := &Frame{Content: append(host[:0], content...), Packed: append(host[room:room], packed...), ContentAt: at, PackedAt: at + room}
		stream.Upload(at, host)
		if err := stream.Wait(); err != nil {
			t.Fatal(err)
		}
		return f
	}
	for i, file := range files {
		packing = append(packing, newFrame(file, file))
		packing[i].Prepare(nil)
	}
	if err := c.Pack(packing); err != nil {
		t.Fatal(err)
	}
	for i, f := range packing {
		packed, got := must(device.AllocHost(room))[:f.Size], make([]byte, len(files[i]))
		stream.Download(packed, f.PackedAt)
		if stream.Wait() != nil || f.Err != nil || new(jpegpack.Coder).Unpack(got, packed) != nil || !bytes.Equal(got, files[i]) {
			t.Fatalf("the CPU does not get file %d back", i)
		}
		unpacking = append(unpacking, newFrame(make([]byte, len(got)), packed))
	}
	if err := c.Unpack(unpacking); err != nil {
		t.Fatal(err)
	}
	for i, f := range unpacking {
		if stream.Download(f.Content, f.ContentAt); stream.Wait() != nil || f.Err != nil || !bytes.Equal(f.Content, files[i]) {
			t.Errorf("the GPU does not get file %d back", i)
		}
	}
	if launches["build_codes"] != 2*3 || launches["compare_spans"] != count || launches["write_spans"] != count {
		t.Errorf("the launches were %v", launches)
	}
}
