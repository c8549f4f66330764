package dicom

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const undefinedLength = 0xffffffff

var le = binary.LittleEndian

// An element is a value, or with the representation SQ a list of items.
type element struct {
	vr    string
	value []byte
	items []dataset
}

type dataset map[tag]element

// longForm reports whether a representation has a length of 32 bits.
func longForm(vr string) bool {
	return slices.Contains([]string{"OB", "OD", "OF", "OL", "OV", "OW", "SQ", "SV", "UC", "UN", "UR", "UT", "UV"}, vr)
}

// text returns one of an element's values, which backslashes separate.
func (d dataset) text(t tag, index int) string {
	if values := strings.Split(string(d[t].value), `\`); index < len(values) {
		return strings.Trim(values[index], " \x00")
	}
	return ""
}

// number reads US, UL or SL.
func (d dataset) number(t tag, absent int) int {
	switch value := d[t].value; len(value) {
	case 2:
		return int(le.Uint16(value))
	case 4:
		return int(int32(le.Uint32(value)))
	}
	return absent
}

func (d dataset) decimal(t tag, index int) float64 {
	value, _ := strconv.ParseFloat(d.text(t, index), 64) // 0 stands for unknown
	return value
}

// first returns a sequence's first item, or nothing.
func (d dataset) first(t tag) dataset {
	if items := d[t].items; len(items) > 0 {
		return items[0]
	}
	return nil
}

func text(vr string, values ...string) element {
	return element{vr: vr, value: []byte(strings.Join(values, `\`))}
}

func decimals(values ...float64) element {
	var texts []string
	for _, v := range values {
		texts = append(texts, strconv.FormatFloat(v, 'g', 9, 64))
	}
	return text("DS", texts...)
}

func single(v float64) element {
	return element{vr: "FL", value: le.AppendUint32(nil, math.Float32bits(float32(v)))}
}

func short(v int) element               { return element{vr: "US", value: le.AppendUint16(nil, uint16(v))} }
func long(v int) element                { return element{vr: "UL", value: le.AppendUint32(nil, uint32(v))} }
func sequence(items ...dataset) element { return element{vr: "SQ", items: items} }

func appendTag(out []byte, t tag) []byte {
	return le.AppendUint16(le.AppendUint16(out, uint16(t>>16)), uint16(t))
}

func appendItem(out []byte, t tag, length int) []byte {
	return le.AppendUint32(appendTag(out, t), uint32(length))
}

func appendHeader(out []byte, t tag, vr string, length uint32) []byte {
	if out = append(appendTag(out, t), vr...); longForm(vr) {
		return le.AppendUint32(append(out, 0, 0), length)
	}
	return le.AppendUint16(out, uint16(length))
}

// encode writes explicit little-endian elements.
func (d dataset) encode(out []byte) []byte {
	for _, t := range slices.Sorted(maps.Keys(d)) {
		e := d[t]
		value := slices.Clip(e.value)
		for _, d := range e.items {
			body := d.encode(nil)
			value = append(appendItem(value, item, len(body)), body...)
		}
		if len(value)%2 == 1 {
			if value = append(value, ' '); e.vr == "UI" || e.vr == "OB" {
				value[len(value)-1] = 0
			}
		}
		if len(value) > 0xffff && !longForm(e.vr) {
			e.vr = "UN"
		}
		out = append(appendHeader(out, t, e.vr, uint32(len(value))), value...)
	}
	return out
}
