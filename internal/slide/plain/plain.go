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
	s := &raster.Slide{Format: strings.ToUpper(format), Plain: true}
	var turn orientation
	if format == "png" {
		turn, err = readChunks(head, &s.Metadata)
	} else {
		turn, err = readSegments(head, &s.Metadata)
		s.AddLossyStep(raster.MethodJPEG, 3*float64(config.Width*config.Height)/float64(file.Size()))
	}
	if err != nil {
		return nil, err
	}
	if s.Turned = turn > 1; turn.transposes() {
		config.Width, config.Height, s.Spacing = config.Height, config.Width, [2]float64{s.Spacing[1], s.Spacing[0]}
	}
	r, err := raster.New(config.Width, config.Height, config.Width, config.Height)
	if err != nil {
		return nil, err
	}
	s.Image, r.Files, r.Cropped, r.Decode = r, []*io.SectionReader{file}, true, turn.decode
	return s, r.Set(0, raster.Extent{}, uint64(file.Size()))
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

// readSegments takes what a JPEG's headers say.
func readSegments(data []byte, m *raster.Metadata) (turn orientation, err error) {
	for marker, body := range segments(data) {
		if exif, ok := bytes.CutPrefix(body, []byte(exifName)); ok && marker == app1 {
			turn = exifOrientation(exif)
		} else if marker == app2 && bytes.HasPrefix(body, []byte("MPF\x00")) {
			return 0, errors.New("it holds several pictures")
		} else if marker == startOfScan {
			break
		}
	}
	m.Profile, err = jpeg.Profile(data)
	return turn, err
}

// readChunks takes what a PNG says before its pixels.
func readChunks(data []byte, m *raster.Metadata) (turn orientation, err error) {
	const metres = 1
	for kind, body := range chunks(data) {
		switch {
		case kind == "acTL":
			return 0, errors.New("it is an animation")
		case kind == "eXIf":
			turn = exifOrientation(body)
		case kind == "pHYs" && len(body) == 9 && body[8] == metres:
			m.SetResolution(1e6/float64(binary.BigEndian.Uint32(body)), 1e6/float64(binary.BigEndian.Uint32(body[4:])))
		case kind == "iCCP":
			if m.Profile, err = inflateProfile(body); err != nil {
				return 0, errors.New("its ICC profile is damaged")
			}
		}
	}
	return turn, nil
}

func inflateProfile(chunk []byte) ([]byte, error) {
	_, packed, _ := bytes.Cut(chunk, []byte{0, 0})
	profile, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(profile, raster.MaxMetadata+1))
}
