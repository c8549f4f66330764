// Package plain reads single PNG and JPEG images.
package plain

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg" // for image.Decode
	_ "image/png"
	"io"
	"strings"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/raster"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// Is reports whether a file that begins with head is PNG or JPEG.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(pngMagic)) || bytes.HasPrefix(head, []byte("\xff\xd8\xff"))
}

// Read reads the headers. The image is decoded whole when it is first needed.
func Read(file *io.SectionReader) (*raster.Slide, error) {
	head, err := io.ReadAll(io.NewSectionReader(file, 0, min(file.Size(), raster.MaxMetadata)))
	if err != nil {
		return nil, err
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(head))
	if err != nil {
		return nil, err
	}
	if model := config.ColorModel; model != color.RGBAModel && model != color.NRGBAModel && model != color.YCbCrModel {
		return nil, errors.New("it is not 8-bit colour, but grey, indexed, 16-bit or CMYK")
	}
	r, err := raster.New(config.Width, config.Height, config.Width, config.Height)
	if err != nil {
		return nil, err
	}
	r.Files, r.Cropped, r.Decode = []*io.SectionReader{file}, true, decode
	s := &raster.Slide{Format: strings.ToUpper(format), Image: r, Plain: true}
	if format == "png" {
		err = readChunks(head[len(pngMagic):], &s.Metadata)
	} else {
		s.Profile, err = jpeg.Profile(head)
	}
	return s, errors.Join(err, r.Set(0, raster.Extent{}, uint64(file.Size())))
}

func decode(data []byte, into planar.Image) error {
	// Baseline JPEG takes the path that other readers do, so that the stated quality holds for them.
	if file, err := jpeg.Parse(data, nil); err == nil && file.Components == 3 && file.Width == into.Width && file.Height == into.Height {
		var coder jpeg.Coder
		if err = coder.Read(file); err == nil {
			coder.Reconstruct(into)
		}
		return err
	}
	m, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return err
	}
	row := image.NewRGBA(image.Rect(0, 0, into.Width, 1))
	for y := range into.Height {
		if draw.Draw(row, row.Rect, m, image.Pt(0, y), draw.Src); !row.Opaque() {
			return errors.New("it has transparent pixels")
		}
		into.Sub(0, y, into.Width, 1).SetInterleaved(row.Pix, row.Stride, 4)
	}
	return nil
}

// readChunks takes the ICC profile and the pixel spacing of a PNG, which come before its pixels.
func readChunks(data []byte, m *raster.Metadata) error {
	const frame, metres = 12, 1 // a chunk's length, type and checksum
	for len(data) >= frame && int64(binary.BigEndian.Uint32(data)) <= int64(len(data)-frame) {
		kind, body := string(data[4:8]), data[8:][:binary.BigEndian.Uint32(data)]
		switch {
		case kind == "acTL":
			return errors.New("it is an animation")
		case kind == "pHYs" && len(body) == 9 && body[8] == metres:
			m.SetSpacing(1e6/float64(binary.BigEndian.Uint32(body)), 1e6/float64(binary.BigEndian.Uint32(body[4:])))
		case kind == "iCCP":
			_, packed, _ := bytes.Cut(body, []byte{0, 0})
			profile, err := zlib.NewReader(bytes.NewReader(packed))
			if err == nil {
				m.Profile, err = io.ReadAll(io.LimitReader(profile, raster.MaxMetadata+1))
			}
			if err != nil {
				return errors.New("its ICC profile is damaged")
			}
		}
		data = data[frame+len(body):]
	}
	return nil
}
