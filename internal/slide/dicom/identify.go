package dicom

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
)

const latin1, unicodeText = "ISO_IR 100", "ISO_IR 192"

// Apply returns a slide's attributes with the row's identifiers in the place of their own.
func (r *Row) Apply(attributes []byte) ([]byte, error) {
	d, err := parseAttributes(attributes)
	if err != nil {
		return nil, err
	}
	study := func() string { return d.text(patientID, 0) + "\x00" + d.text(accessionNumber, 0) }
	before := study()
	for _, value := range r.values {
		if strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }) {
			if err := d.useUnicode(); err != nil {
				return nil, err
			}
		}
	}
	for t, value := range r.values {
		switch {
		case t != specimenID:
			d[t] = text(t.vr(), value)
		case len(d[specimens].items) > 1:
			return nil, fmt.Errorf("line %d of the table gives one specimen, but the slide has several", r.Line)
		default:
			d.fill(dataset{specimens: sequence(dataset{})}).first(specimens)[t] = text(t.vr(), value)
		}
	}
	// The slides of one accession must share a study, and two patients never may.
	if r.values[studyUID] == "" && study() != before {
		if r.values[accessionNumber] != "" {
			d[studyUID] = uid([]byte(study()), "study")
		} else if old := d.text(studyUID, 0); old != "" {
			d[studyUID] = uid([]byte(study()+"\x00"+old), "study")
		}
	}
	return d.encode(nil), nil
}

// useUnicode converts all text to UTF-8.
func (d dataset) useUnicode() error {
	switch set := strings.TrimSpace(string(d[characterSet].value)); set {
	case unicodeText:
	case "", latin1:
		d.fromLatin1()
		d[characterSet] = text("CS", unicodeText)
	default:
		return fmt.Errorf("its text is in the character set %.32q, to which warp can add only ASCII", set)
	}
	return nil
}

func (d dataset) fromLatin1() {
	for t, e := range d {
		if slices.Contains([]string{"SH", "LO", "ST", "LT", "UT", "UC", "PN"}, e.vr) {
			e.value, _ = charmap.ISO8859_1.NewDecoder().Bytes(e.value) // every byte is a character
			d[t] = e
		}
		for _, item := range e.items {
			item.fromLatin1()
		}
	}
}
