// Package icc edits ICC colour profiles.
package icc

import (
	"encoding/binary"
	"slices"
	"strings"
)

const headerSize, entrySize = 128, 12

var be = binary.BigEndian

// colourTags define the colours. The others describe who measured them, when and with what.
var colourTags = strings.Fields("rXYZ gXYZ bXYZ wtpt bkpt rTRC gTRC bTRC kTRC chad chrm cicp A2B0 A2B1 A2B2 B2A0 B2A1 B2A2 D2B0 D2B1 D2B2 B2D0 B2D1 B2D2 gamt")

// Clean returns a profile with the same colours and none of the text, dates or device fields.
// It returns nil for one that it cannot read.
func Clean(profile []byte) []byte {
	if len(profile) < headerSize+4 || string(profile[36:40]) != "acsp" {
		return nil
	}
	count, table := int64(be.Uint32(profile[headerSize:])), profile[headerSize+4:]
	if count*entrySize > int64(len(table)) {
		return nil
	}
	version4 := profile[8] >= 4
	names, values := []string{"desc", "cprt"}, [][]byte{textTag("De-identified", version4, true), textTag("Unstated", version4, false)}
	for entry := range slices.Chunk(table[:count*entrySize], entrySize) {
		name, offset, size := string(entry[:4]), int64(be.Uint32(entry[4:])), int64(be.Uint32(entry[8:]))
		if offset+size > int64(len(profile)) {
			return nil
		}
		if slices.Contains(colourTags, name) && !slices.Contains(names, name) {
			names, values = append(names, name), append(values, profile[offset:offset+size])
		}
	}
	out := make([]byte, headerSize+4+entrySize*len(names))
	copy(out[8:], profile[8:24])               // version, class and colour spaces
	copy(out[24:], []byte{7, 108, 0, 1, 0, 1}) // 1900-01-01
	copy(out[36:], "acsp")
	copy(out[64:], profile[64:80]) // rendering intent and illuminant
	be.PutUint32(out[headerSize:], uint32(len(names)))
	offsets := map[string]int{} // tags often share a large table
	for i, value := range values {
		if offsets[string(value)] == 0 {
			offsets[string(value)] = len(out)
			out = append(append(out, value...), make([]byte, -len(value)&3)...)
		}
		copy(out[headerSize+4+i*entrySize:], be.AppendUint32(be.AppendUint32([]byte(names[i]), uint32(offsets[string(value)])), uint32(len(value))))
	}
	be.PutUint32(out, uint32(len(out)))
	return out
}

// textTag encodes ASCII text in the type that a profile's version has for it.
func textTag(text string, version4, description bool) []byte {
	switch {
	case version4:
		tag := be.AppendUint32([]byte("mluc\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x0cenUS"), uint32(2*len(text)))
		tag = be.AppendUint32(tag, uint32(len(tag)+4))
		for _, letter := range []byte(text) {
			tag = append(tag, 0, letter)
		}
		return tag
	case description:
		const otherScripts = 79 // empty, after the text's terminator
		return append(append(be.AppendUint32([]byte("desc\x00\x00\x00\x00"), uint32(len(text)+1)), text...), make([]byte, otherScripts)...)
	}
	return []byte("text\x00\x00\x00\x00" + text + "\x00")
}
