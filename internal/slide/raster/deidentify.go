package raster

import (
	"errors"
	"slices"

	"github.com/warp/warp/internal/slide/icc"
)

// ErrLabel reports a file that de-identification leaves out whole.
var ErrLabel = errors.New("it is a slide's label or macro image")

// LossyMethods are those that DICOM and warp have names for.
var LossyMethods = []string{MethodJPEG, MethodPyramid, "ISO_14495_1", "ISO_15444_1", "ISO_15444_15", "ISO_18181_1"}

// Safe returns the fields that identify nobody: numbers, and the colours of the profile. A
// field that Metadata gains stays out until it is listed here.
func (m *Metadata) Safe() Metadata {
	history := slices.DeleteFunc(slices.Clone(m.History), func(step LossyStep) bool { return !slices.Contains(LossyMethods, step.Method) })
	return Metadata{
		Spacing: m.Spacing, Objective: m.Objective, Position: m.Position, Stage: m.Stage,
		History: history, Profile: icc.Clean(m.Profile), Deidentified: true,
	}
}
