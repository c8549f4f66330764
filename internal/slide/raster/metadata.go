package raster

import (
	"math"
	"reflect"
	"regexp"
	"slices"
)

// Metadata is what travels beside the pixels. Any of it may be missing.
type Metadata struct {
	// Spacing is in micrometres from one column to the next, and from one row to the next.
	Spacing   [2]float64 `json:"spacing"`
	Objective float64    `json:"objective,omitempty"` // its power
	Position  *Position  `json:"position,omitempty"`
	// Stage is the microscope stage's x and y in micrometres, which says nothing of where the slide lay.
	Stage   *[2]float64 `json:"stage,omitempty"`
	History []LossyStep `json:"history,omitempty"` // oldest first
	Barcode string      `json:"barcode,omitempty"`
	// Deidentified says that all but known-safe fields were left out.
	Deidentified bool `json:"deidentified,omitempty"`

	Profile         []byte `json:"-"` // ICC
	Properties      []byte `json:"-"` // an Aperio description's "|name = value" pairs
	Attributes      []byte `json:"-"` // DICOM elements, in explicit little-endian form
	Label, Overview []byte `json:"-"` // JPEG
}

// A Position places an image in DICOM's slide coordinates.
type Position struct {
	Origin      [2]float64 `json:"origin"`      // x and y of the top left pixel, in millimetres
	Orientation [6]float64 `json:"orientation"` // the directions along a row and down a column
}

// LabelLeft is the orientation of an image that is seen with the slide's label on its left.
var LabelLeft = [6]float64{0, -1, 0, -1, 0, 0}

// A LossyStep is one lossy coding that the pixels have been through.
type LossyStep struct {
	Method string  `json:"method"` // as DICOM names it
	Ratio  float64 `json:"ratio"`
}

// Methods of lossy coding.
const (
	MethodJPEG    = "ISO_10918_1"
	MethodPyramid = "WARP_PYRAMID"
)

const maxHistory, maxBarcode = 32, 1024

var (
	methodName  = regexp.MustCompile(`^[A-Z0-9_]{1,16}$`)
	barcodeText = regexp.MustCompile(`^[ -{}~]+$`) // printable ASCII but for the bar, which separates Aperio's pairs
)

// Parts lists the fields that hold bytes.
func (m *Metadata) Parts() []*[]byte {
	return []*[]byte{&m.Profile, &m.Properties, &m.Attributes, &m.Label, &m.Overview}
}

// SetSpacing ignores values outside a nanometre to a millimetre.
func (m *Metadata) SetSpacing(x, y float64) {
	if min(x, y) >= 1e-3 && max(x, y) <= 1e3 {
		m.Spacing = [2]float64{x, y}
	}
}

// SetResolution is SetSpacing for a field that more often describes a screen or a printer.
// Those stop at about 1,200 dots an inch.
func (m *Metadata) SetResolution(x, y float64) {
	const coarsest = 20
	if max(x, y) < coarsest {
		m.SetSpacing(x, y)
	}
}

// SetObjective ignores a power that no lens has.
func (m *Metadata) SetObjective(power float64) {
	if power >= 0.1 && power <= 1000 {
		m.Objective = power
	}
}

func within(limit float64, values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return math.IsNaN(v) || math.Abs(v) > limit })
}

// SetPosition ignores one that is more than a metre off, or has no direction.
func (m *Metadata) SetPosition(p Position) {
	if within(1000, p.Origin[:]...) && within(1, p.Orientation[:]...) && p.Orientation != [6]float64{} {
		m.Position = &p
	}
}

// SetStage ignores a place that is more than a metre off.
func (m *Metadata) SetStage(x, y float64) {
	if within(1e6, x, y) {
		m.Stage = &[2]float64{x, y}
	}
}

// AddLossyStep ignores a step that DICOM could not state.
func (m *Metadata) AddLossyStep(method string, ratio float64) {
	if methodName.MatchString(method) && ratio > 0 && ratio < 1e9 && len(m.History) < maxHistory {
		m.History = append(slices.Clip(m.History), LossyStep{method, max(math.Round(100*ratio)/100, 0.01)})
	}
}

// SetBarcode ignores one that not every format could hold.
func (m *Metadata) SetBarcode(text string) {
	if len(text) <= maxBarcode && barcodeText.MatchString(text) {
		m.Barcode = text
	}
}

// Plausible reports whether the setters would have taken every value.
func (m *Metadata) Plausible() bool {
	var taken Metadata
	taken.SetSpacing(m.Spacing[0], m.Spacing[1])
	taken.SetObjective(m.Objective)
	taken.SetBarcode(m.Barcode)
	if m.Position != nil {
		taken.SetPosition(*m.Position)
	}
	if m.Stage != nil {
		taken.SetStage(m.Stage[0], m.Stage[1])
	}
	for _, step := range m.History {
		taken.AddLossyStep(step.Method, step.Ratio)
	}
	values := func(m *Metadata) []any {
		return []any{m.Spacing, m.Objective, m.Barcode, m.Position, m.Stage, len(m.History)}
	}
	return reflect.DeepEqual(values(m), values(&taken))
}

// Kept names what m holds.
func (m *Metadata) Kept() []string {
	kept := []string{}
	for _, field := range []struct {
		name string
		has  bool
	}{
		{"ICC profile", len(m.Profile) > 0}, {"scanner's description", len(m.Properties) > 0}, {"DICOM attributes", len(m.Attributes) > 0},
		{"label", len(m.Label) > 0}, {"overview", len(m.Overview) > 0}, {"pixel spacing", m.Spacing[0] > 0},
		{"objective power", m.Objective > 0}, {"position", m.Position != nil}, {"stage position", m.Stage != nil},
		{"lossy history", len(m.History) > 0}, {"barcode", m.Barcode != ""},
	} {
		if field.has {
			kept = append(kept, field.name)
		}
	}
	return kept
}

// Ratio is the size of a raster's pixels over that of its stored pieces.
func (r *Raster) Ratio() float64 {
	var pieces, bytes float64
	for _, piece := range r.Pieces {
		if piece.Length > 0 {
			pieces, bytes = pieces+1, bytes+float64(piece.Length)
		}
	}
	return 3 * pieces * float64(r.PieceWidth*r.PieceHeight) / bytes
}
