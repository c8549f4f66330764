package tiff

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/warp/warp/internal/slide/raster"
)

// Aperio measures Left from the label's end of the slide, and DICOM its y from the other end.
const slideLength = 76 // mm

// A pair is one "|name = value" of an Aperio description.
type pair struct{ name, value string }

type pairs []pair

func parsePairs(text []byte) (all pairs) {
	for field := range strings.SplitSeq(strings.ReplaceAll(string(text), "\x00", ""), "|") {
		if name, value, ok := strings.Cut(field, "="); ok {
			all = append(all, pair{strings.TrimSpace(name), strings.TrimSpace(value)})
		}
	}
	return all
}

func (p pairs) String() string {
	var text strings.Builder
	for _, field := range p {
		fmt.Fprintf(&text, "|%s = %s", field.name, field.value)
	}
	return text.String()
}

func (p pairs) index(name string) int {
	return slices.IndexFunc(p, func(field pair) bool { return strings.EqualFold(field.name, name) })
}

func (p pairs) text(name string) string {
	if i := p.index(name); i >= 0 {
		return p[i].value
	}
	return ""
}

// parseNumber takes a decimal comma too, which scanners write in some locales. It gives NaN,
// which every setter of Metadata ignores, for what is no number.
func parseNumber(text string) float64 {
	value, err := strconv.ParseFloat(strings.Replace(strings.Trim(text, `" `), ",", ".", 1), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// parseNumbers returns count of them.
func parseNumbers(text string, count int) []float64 {
	values, fields := slices.Repeat([]float64{math.NaN()}, count), strings.Fields(text)
	for i := 0; i < count && len(fields) == count; i++ {
		values[i] = parseNumber(fields[i])
	}
	return values
}

// setNumbers leaves a pair that already says the same as it was written.
func (p *pairs) setNumbers(name string, values ...float64) {
	var texts []string
	for _, v := range values {
		texts = append(texts, strconv.FormatFloat(math.Round(v*1e9)/1e9, 'f', -1, 64))
	}
	if old, err := strconv.ParseFloat(p.text(name), 64); err != nil || math.Abs(old-values[0]) > 1e-9 {
		p.set(name, strings.Join(texts, " "))
	}
}

func (p *pairs) set(name, value string) {
	*p = slices.DeleteFunc(*p, func(field pair) bool { return strings.EqualFold(field.name, name) })
	if value != "" {
		*p = append(*p, pair{name, value})
	}
}

// ReadProperties sets what m's Properties say. Aperio has no pair for some of it, so warp writes its own.
func ReadProperties(m *raster.Metadata) {
	p := parsePairs(m.Properties)
	if mpp := parseNumber(p.text("MPP")); !math.IsNaN(mpp) {
		m.SetSpacing(mpp, mpp)
	}
	m.SetObjective(parseNumber(p.text("AppMag")))
	m.SetBarcode(p.text("Barcode"))
	m.SetPosition(raster.Position{
		Origin: [2]float64{parseNumber(p.text("Top")), slideLength - parseNumber(p.text("Left"))}, Orientation: raster.LabelLeft,
	})
	m.SetPosition(raster.Position{
		Origin: [2]float64(parseNumbers(p.text("SlideOrigin"), 2)), Orientation: [6]float64(parseNumbers(p.text("SlideOrientation"), 6)),
	})
	stage := parseNumbers(p.text("StagePosition"), 2)
	m.SetStage(stage[0], stage[1])
	for step := range strings.SplitSeq(p.text("LossyHistory"), ", ") {
		method, ratio, _ := strings.Cut(step, " ")
		m.AddLossyStep(method, parseNumber(ratio))
	}
}

// writeProperties is the reverse of ReadProperties.
func writeProperties(m *raster.Metadata) string {
	p := parsePairs(m.Properties)
	if x, y := m.Spacing[0], m.Spacing[1]; x > 0 && math.Abs(x-y) <= x/1000 {
		p.setNumbers("MPP", x)
	} else if x > 0 { // one figure would make the pixels square; the resolution tags have both
		p.set("MPP", "")
	}
	if m.Objective > 0 {
		p.setNumbers("AppMag", m.Objective)
	}
	if at := m.Position; at != nil && at.Orientation == raster.LabelLeft {
		p.setNumbers("Left", slideLength-at.Origin[1])
		p.setNumbers("Top", at.Origin[0])
	} else if at != nil {
		p.setNumbers("SlideOrigin", at.Origin[:]...)
		p.setNumbers("SlideOrientation", at.Orientation[:]...)
	}
	if m.Stage != nil {
		p.setNumbers("StagePosition", m.Stage[:]...)
	}
	if m.Barcode != "" {
		p.set("Barcode", m.Barcode)
	}
	var steps []string
	for _, step := range m.History {
		steps = append(steps, fmt.Sprint(step.Method, " ", step.Ratio))
	}
	p.set("LossyHistory", strings.Join(steps, ", "))
	return p.String()
}
