package plain

import (
	"encoding/binary"

	"github.com/warp/warp/internal/planar"
)

const exifName, orientationTag = "Exif\x00\x00", 274

// An orientation is EXIF's, from 1 to 8: how the stored pixels must be turned to be seen. 0 is as 1.
type orientation uint16

func (o orientation) transposes() bool { return o >= 5 }

// exifOrientation looks in the first directory of EXIF's TIFF structure.
func exifOrientation(exif []byte) orientation {
	const headerSize, fieldSize = 8, 12
	if len(exif) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.LittleEndian
	if exif[0] == 'M' {
		order = binary.BigEndian
	}
	directory := exif[min(int64(order.Uint32(exif[4:])), int64(len(exif)-2)):]
	fields := directory[2:]
	for count := order.Uint16(directory); count > 0 && len(fields) >= fieldSize; count, fields = count-1, fields[fieldSize:] {
		if value := order.Uint16(fields[8:]); order.Uint16(fields) == orientationTag && value <= 8 {
			return orientation(value)
		}
	}
	return 0
}

// decode fills an image with a file's pixels, the right way up.
func (o orientation) decode(data []byte, into planar.Image) error {
	if o <= 1 {
		return decode(data, into)
	}
	stored := planar.New(into.Width, into.Height, 3)
	if o.transposes() {
		stored = planar.New(into.Height, into.Width, 3)
	}
	if err := decode(data, stored); err != nil {
		return err
	}
	mirrorX, mirrorY := o == 2 || o == 3 || o == 7 || o == 8, o == 3 || o == 4 || o == 6 || o == 7
	for c := range 3 {
		for y := range stored.Height {
			for x, v := range stored.Row(c, y) {
				column, row := x, y
				if mirrorX {
					column = stored.Width - 1 - x
				}
				if mirrorY {
					row = stored.Height - 1 - y
				}
				if o.transposes() {
					column, row = row, column
				}
				into.Row(c, row)[column] = v
			}
		}
	}
	return nil
}
