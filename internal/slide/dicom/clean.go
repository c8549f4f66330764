package dicom

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/warp/warp/internal/slide/plain"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/splice"
)

// erasable are the transfer syntaxes of JPEG, JPEG-LS and JPEG 2000, after their common prefix.
var erasable = strings.Fields("50 51 57 70 80 81 90 91 201 202 203")

// Clean returns a file with the same frames and a de-identified header.
func Clean(file *io.SectionReader) (*splice.File, error) {
	var frameGroups []byte
	in, err := readInstanceWith(file, func(groups dataset) {
		body := groups.safe().encode(nil)
		frameGroups = append(appendItem(frameGroups, item, len(body)), body...)
	})
	if err != nil {
		return nil, err
	}
	switch kind := in.text(imageType, 2); {
	case kind != "VOLUME" && kind != "THUMBNAIL":
		return nil, raster.ErrLabel
	case !in.native() && !slices.Contains(erasable, strings.TrimPrefix(in.syntax, compressedSyntax)):
		return nil, in.unknownSyntax()
	}
	d := in.safe()
	if frameGroups != nil {
		d[perFrameGroups] = element{vr: "SQ", value: frameGroups}
	}
	d.require(d[seriesUID].value, unknownTime)
	for _, path := range d[opticalPaths].items {
		path.requireOfPath(in.number(samplesPerPixel, 0) == 3)
	}
	maps.Copy(d, deidentified())
	d[sopClass] = text("UI", wholeSlideClass)
	out := splice.New(file)
	return out, cmp.Or(in.checkNoText(), in.copyPixels(out, d))
}

func (in *instance) copyPixels(out *splice.File, header dataset) error {
	if in.native() {
		if int64(in.length) > in.file.Size()-in.pixels {
			return errPixels
		}
		out.Append(opening(header, explicitSyntax, in.length))
		out.Copy(in.pixels, int64(in.length))
		return nil
	}
	frames, err := in.frames()
	if err != nil {
		return err
	}
	// Erasing moves nothing, so the offset tables still hold.
	out.Append(opening(header, in.syntax, undefinedLength))
	next := in.pixels
	for _, f := range frames {
		erase := plain.Erase
		if f.fragmented {
			erase = eraseFragments
		}
		if out.Copy(next, f.offset-next); f.length > plain.MaxCleaned {
			return errPixels
		}
		if next = f.offset + f.length; f.length > 0 {
			if err := out.CopyErased(f.offset, f.length, erase); err != nil {
				return err
			}
		}
	}
	out.Append(appendItem(nil, sequenceDelimiter, 0))
	return nil
}

func eraseFragments(data []byte) error {
	frame := joinFragments(slices.Clone(data))
	err := plain.Erase(frame)
	for len(data) >= itemHeader {
		end := min(itemHeader+int(le.Uint32(data[4:])), len(data))
		frame, data = frame[copy(data[itemHeader:end], frame):], data[end:]
	}
	return err
}
