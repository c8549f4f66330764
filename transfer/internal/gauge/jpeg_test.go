package gauge

import (
	"testing"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
)

func TestJPEGRates(t *testing.T) {
	if seal, open, err := JPEGSample(nil).GPU(t.Context(), 0); seal != 0 || open != 0 || err != nil {
		t.Errorf("an empty sample has the rates %d and %d; %v", seal, open, err)
	}
	s := JPEGSample{{Content: jpegtest.File(64, 64, jpeg.YCbCr444, 98, 1)}}
	if seal, open, err := s.CPU(); seal <= 0 || open <= 0 || err != nil {
		t.Errorf("the CPU has the rates %d and %d; %v", seal, open, err)
	}
	gputest.Require(t)
	if seal, open, err := s.GPU(t.Context(), 0); seal <= 0 || open <= 0 || err != nil {
		t.Errorf("the GPU has the rates %d and %d; %v", seal, open, err)
	}
}
