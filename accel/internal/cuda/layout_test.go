package cuda

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"
)

func TestFrameStrideIsTheKernels(t *testing.T) {
	source, err := os.ReadFile("../../../kernels/frames/frame.cuh")
	if err != nil {
		t.Fatal(err)
	}
	if assertion := fmt.Sprintf("sizeof(Frame) == %d,", frameStride); !strings.Contains(string(source), assertion) {
		t.Errorf("frame.cuh does not assert that %s", assertion)
	}
}

func TestDeltaTablesAreTheKernels(t *testing.T) {
	source, err := os.ReadFile("../../../kernels/delta/plan.cuh")
	if err != nil {
		t.Fatal(err)
	}
	for _, assertion := range []string{
		fmt.Sprintf("sizeof(Plan) == %d ", unsafe.Sizeof(deltaPlan{})),
		fmt.Sprintf("offsetof(Scratch, lists) == %d,", unsafe.Offsetof(deltaTables{}.lists)),
		fmt.Sprintf("sizeof(Scratch) == %d,", deltaScratchSize),
	} {
		if !strings.Contains(string(source), assertion) {
			t.Errorf("plan.cuh does not assert that %s", assertion)
		}
	}
}
