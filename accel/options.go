package accel

import (
	"fmt"
	"slices"
	"strings"
)

// A Mode says which engine does the work.
type Mode int

const (
	// Auto starts on the CPU and uses an idle GPU for as long as that pays off.
	Auto Mode = iota
	// CPU never touches the GPU.
	CPU
	// GPU fails if the GPU does.
	GPU
)

var modeNames = []string{"auto", "cpu", "gpu"}

func (m Mode) String() string {
	return modeNames[m]
}

// ParseMode returns the mode with the given name, in any letter case.
func ParseMode(name string) (Mode, error) {
	i := slices.Index(modeNames, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, fmt.Errorf("unknown engine %q: choose %s", name, strings.Join(modeNames, ", "))
	}
	return Mode(i), nil
}

// Options configure a Pipeline.
type Options struct {
	Mode Mode
	// Devices are the CUDA ordinals to spread the work over; none means the first idle one.
	Devices []int
	// Notify, if set, is told once why Auto is doing without a GPU that is there. It may be
	// called from any goroutine.
	Notify func(message string)
}
