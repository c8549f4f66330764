package cudadriver_test

import (
	"testing"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/gputest"
)

func TestTheDriverTellsWhatChoosingNeeds(t *testing.T) {
	gputest.Require(t)
	ordinals, release, err := cudadriver.Choose(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	d, err := cudadriver.Open(ordinals[0])
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	const size = 1 << 30
	before, err := d.FreeMemory()
	if err == nil {
		_, err = d.Alloc(size)
	}
	if err != nil {
		t.Fatal(err)
	}
	if after, err := d.FreeMemory(); err != nil || before > d.Memory || after > before-size/2 {
		t.Errorf("of %d bytes, %d were free and then %d: %v", d.Memory, before, after, err)
	}
	if capability, used := d.Queries(); capability < 7 || used < size {
		t.Errorf("the compute capability is %d, and nvidia-smi sees %d bytes in use", capability, used)
	}
}
