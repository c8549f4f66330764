package dicom

import (
	"encoding/binary"
	"math"
)

// sRGB returns an ICC 2.1 profile of the input class, as PS3.3 C.11.15 has it. It describes
// what a viewer assumes of an image that has none.
func sRGB() []byte {
	be := binary.BigEndian
	xyz := func(values ...float64) []byte {
		data := []byte("XYZ \x00\x00\x00\x00")
		for _, v := range values {
			data = be.AppendUint32(data, uint32(math.Round(v*(1<<16))))
		}
		return data
	}
	curve := be.AppendUint32([]byte("curv\x00\x00\x00\x00"), 256)
	for i := range 256 {
		light := float64(i) / 255 / 12.92
		if v := float64(i) / 255; v > 0.04045 {
			light = math.Pow((v+0.055)/1.055, 2.4)
		}
		curve = be.AppendUint16(curve, uint16(math.Round(light*math.MaxUint16)))
	}
	const headerSize, otherScripts = 128, 4 + 4 + 2 + 1 + 67 // a description's, left empty
	d50 := xyz(0.9642, 1, 0.8249)
	tags := []struct {
		name string
		data []byte
	}{
		{"desc", append([]byte("desc\x00\x00\x00\x00\x00\x00\x00\x05sRGB\x00"), make([]byte, otherScripts)...)},
		{"cprt", []byte("text\x00\x00\x00\x00No copyright\x00")},
		{"wtpt", d50},
		{"rXYZ", xyz(0.43607, 0.22249, 0.01392)}, {"gXYZ", xyz(0.38515, 0.71687, 0.09708)}, {"bXYZ", xyz(0.14307, 0.06061, 0.71410)},
		{"rTRC", curve}, {"gTRC", curve}, {"bTRC", curve},
	}
	profile := be.AppendUint32(make([]byte, headerSize), uint32(len(tags)))
	copy(profile[8:], "\x02\x10\x00\x00scnrRGB XYZ ")
	copy(profile[24:], "\x07\xd0\x00\x01\x00\x01") // made on a fixed day, 2000-01-01
	copy(profile[36:], "acsp")
	copy(profile[68:], d50[8:])
	var body []byte
	for _, t := range tags {
		offset := headerSize + 4 + 12*len(tags) + len(body)
		profile = be.AppendUint32(be.AppendUint32(append(profile, t.name...), uint32(offset)), uint32(len(t.data)))
		body = append(append(body, t.data...), make([]byte, -len(t.data)&3)...)
	}
	profile = append(profile, body...)
	be.PutUint32(profile, uint32(len(profile)))
	return profile
}
