package plain

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// JPEG's markers.
const (
	firstRestart = 0xd0
	startOfImage = 0xd8
	endOfImage   = 0xd9
	startOfScan  = 0xda
	app0         = 0xe0
	app1         = 0xe1
	app2         = 0xe2
)

// segments yields the marker and the body of each segment of a JPEG or JPEG-LS file, passing over
// the coded data between them. The last is endOfImage with whatever follows it, unless the file
// is cut short.
func segments(data []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for {
			at := bytes.IndexByte(data, 0xff)
			if at < 0 || at+1 == len(data) {
				return
			}
			switch data = data[at+1:]; {
			case data[0] < 0xc0, data[0] == 0xff, data[0] >= firstRestart && data[0] <= startOfImage:
				continue
			case data[0] == endOfImage:
				yield(endOfImage, data[1:])
				return
			case len(data) < 3:
				return
			}
			end := 1 + int(binary.BigEndian.Uint16(data[1:]))
			if end < 3 || end > len(data) || !yield(data[0], data[3:end]) {
				return
			}
			data = data[end:]
		}
	}
}

const chunkFrame = 12 // a chunk's length, type and checksum

// chunks yields the type and the body of each whole chunk of a PNG file.
func chunks(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for data = data[len(pngMagic):]; len(data) >= chunkFrame; {
			size := int64(binary.BigEndian.Uint32(data))
			if size > int64(len(data)-chunkFrame) || !yield(string(data[4:8]), data[8:][:size]) {
				return
			}
			data = data[chunkFrame+size:]
		}
	}
}
