package plain

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/warp/warp/internal/slide/icc"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/splice"
)

// MaxCleaned bounds an image or a tile that is cleaned, since it is read whole.
const MaxCleaned = 4 * raster.MaxPiecePixels

var (
	be = binary.BigEndian

	errDamaged = errors.New("its pixel data is damaged or cut short")
	// safeChunks hold pixels, or numbers that say how to show them.
	safeChunks = []string{"IHDR", "PLTE", "IDAT", "IEND", "tRNS", "gAMA", "cHRM", "sRGB", "sBIT", "pHYs", "cICP"}
)

// Clean returns a PNG or JPEG file with the same pixels, colours and orientation, and nothing else.
func Clean(file *io.SectionReader) (*splice.File, error) {
	if file.Size() > MaxCleaned {
		return nil, fmt.Errorf("it takes more than %d bytes", MaxCleaned)
	}
	data := make([]byte, file.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	out := splice.New(file)
	if bytes.HasPrefix(data, []byte(pngMagic)) {
		return out, cleanPNG(out, data)
	}
	return out, cleanJPEG(out, data)
}

// exif returns the least that states an orientation.
func (o orientation) exif() []byte {
	field := be.AppendUint16([]byte("MM\x00*\x00\x00\x00\x08\x00\x01"), orientationTag)
	return append(be.AppendUint16(append(field, 0, 3, 0, 0, 0, 1), uint16(o)), 0, 0, 0, 0, 0, 0)
}

func cleanPNG(out *splice.File, data []byte) error {
	var m raster.Metadata
	turn, err := readChunks(data, &m)
	if err != nil {
		return err
	}
	add := func(kind string, body []byte) {
		chunk := slices.Concat(be.AppendUint32(nil, uint32(len(body))), []byte(kind), body)
		out.Append(be.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
	}
	offset := int64(len(pngMagic))
	out.Copy(0, offset)
	for kind, body := range chunks(data) {
		size := int64(chunkFrame + len(body))
		if slices.Contains(safeChunks, kind) {
			out.Copy(offset, size)
		} else if profile := icc.Clean(m.Profile); kind == "iCCP" && profile != nil {
			packed := bytes.NewBufferString("ICC\x00\x00")
			w := zlib.NewWriter(packed)
			_, _ = w.Write(profile) // a buffer cannot fail
			w.Close()
			add(kind, packed.Bytes())
		} else if kind == "eXIf" && turn > 1 {
			add(kind, turn.exif())
		}
		if offset += size; kind == "IEND" {
			return nil
		}
	}
	return errDamaged
}

func cleanJPEG(out *splice.File, data []byte) error {
	const maxProfilePart = 65000
	var m raster.Metadata
	turn, err := readSegments(data, &m)
	if err != nil {
		return err
	}
	add := func(marker byte, body []byte) {
		out.Append(append(be.AppendUint16([]byte{0xff, marker}, uint16(len(body)+2)), body...))
	}
	// JFIF's segment must stay the first.
	start := 2
	if bytes.HasPrefix(data[start:], []byte{0xff, app0}) {
		start += 2 + int(be.Uint16(data[4:]))
	}
	if err := out.CopyErased(0, int64(start), func(part []byte) error { eraseJPEG(part); return nil }); err != nil {
		return err
	}
	if turn > 1 {
		add(app1, append([]byte(exifName), turn.exif()...))
	}
	parts := slices.Collect(slices.Chunk(icc.Clean(m.Profile), maxProfilePart))
	for i, part := range parts {
		add(app2, slices.Concat([]byte("ICC_PROFILE\x00"), []byte{byte(i + 1), byte(len(parts))}, part))
	}
	return out.CopyErased(int64(start), int64(len(data)-start), func(rest []byte) error {
		if !eraseJPEG(rest) {
			return errDamaged
		}
		return nil
	})
}

// Erase zeroes the comments and the applications' data in a JPEG, JPEG-LS or JPEG 2000 stream.
// What decodes to pixels stays as it is, and where it is.
func Erase(data []byte) error {
	if bytes.HasPrefix(data, []byte{0xff, startOfImage}) && eraseJPEG(data) || bytes.HasPrefix(data, []byte("\xff\x4f")) && eraseJPEG2000(data) {
		return nil
	}
	return errDamaged
}

// eraseJPEG reports whether it got to the end of the image.
func eraseJPEG(data []byte) (ended bool) {
	const comment = 0xfe
	for marker, body := range segments(data) {
		keep := 0
		// These say what the components are.
		for name, size := range map[string]int{"JFIF\x00": 12, "Adobe": 12, "mrfx": 5} {
			if marker&0xf0 == app0 && bytes.HasPrefix(body, []byte(name)) {
				keep = min(size, len(body))
			}
		}
		if ended = marker == endOfImage; ended || marker == comment || marker&0xf0 == app0 {
			clear(body[keep:])
		}
	}
	return ended
}

func eraseJPEG2000(data []byte) (ended bool) {
	const comment, startOfTile, startOfData = 0xff64, 0xff90, 0xff93
	tileEnd := int64(0)
	for at := int64(2); at+2 <= int64(len(data)); {
		marker, rest := be.Uint16(data[at:]), data[at+2:]
		switch {
		case marker == 0xff00|endOfImage:
			clear(rest)
			return true
		case marker == startOfData && tileEnd > at:
			at = tileEnd
			continue
		case marker == startOfData: // the last tile need not give its length
			end := bytes.Index(rest, []byte{0xff, endOfImage})
			if at += 2 + int64(end); end < 0 {
				return false
			}
			continue
		case len(rest) < 8 || int(be.Uint16(rest)) > len(rest) || be.Uint16(rest) < 3:
			return false
		case marker == startOfTile:
			tileEnd = at + int64(be.Uint32(rest[4:]))
		case marker == comment:
			clear(rest[2:be.Uint16(rest)]) // which also marks it as binary
		}
		at += 2 + int64(be.Uint16(rest))
	}
	return false
}
