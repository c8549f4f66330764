package slide

import (
	"errors"
	"io"
	"regexp"

	"github.com/warp/warp/internal/slide/dicom"
	"github.com/warp/warp/internal/slide/plain"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/splice"
	"github.com/warp/warp/internal/slide/tiff"
)

// ErrLabel reports a file that de-identification leaves out whole.
var ErrLabel = raster.ErrLabel

var labelName = regexp.MustCompile(`(?i)(^|[-_. ])(label|macro|overview)\.(png|jpe?g|tiff?)$`)

// NamedAsLabel reports whether a file's name says that it is a label or a macro image, which
// scanners often save beside the slide. Its content cannot tell.
func NamedAsLabel(name string) bool { return labelName.MatchString(name) }

// Deidentify drops the label, the overview and every field that is not known to be safe.
func (s *Source) Deidentify() (err error) {
	safe := s.header.Safe()
	safe.Attributes, err = dicom.Deidentify(s.header.Attributes)
	s.header.Metadata, s.novel = safe, true
	return err
}

// Clean does the same to a file that is not to be coded, and leaves the tissue's tiles untouched.
// The result reads from file. An error says why the file cannot be cleaned.
func Clean(file *io.SectionReader) (*io.SectionReader, error) {
	var clean func(*io.SectionReader) (*splice.File, error)
	switch start := head(file); {
	case dicom.Is(start):
		clean = dicom.Clean
	case tiff.Is(start):
		clean = tiff.Clean
	case plain.Is(start):
		clean = plain.Clean
	default:
		return nil, errors.New("it is not DICOM, TIFF, SVS, PNG or JPEG")
	}
	cleaned, err := clean(file)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(cleaned, 0, cleaned.Size()), nil
}
