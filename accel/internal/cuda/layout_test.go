package cuda

import (
	"fmt"
	"os"
	"strings"
	"testing"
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
