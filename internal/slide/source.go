package slide

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/dicom"
	"github.com/warp/warp/internal/slide/plain"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/tiff"
)

const (
	maxFiles = 512 // of one series
	headSize = 132 // enough to tell any format
)

var errChanged = errors.New("it changed while it was read")

// A Source is a slide or an image, ready to be encoded with given settings.
type Source struct {
	// Path is that of a file with the full resolution.
	Path string

	files    []*os.File
	opened   []fs.FileInfo
	header   *bundle.Header
	image    *raster.Tiled
	families []int // those with data
	// plainAutomatic marks a single image whose L2Quality was left to warp.
	plainAutomatic bool
	// novel says that the first release would have coded other pixels, or sent metadata that must not travel now.
	novel bool
}

func head(file io.ReaderAt) []byte {
	data := make([]byte, headSize)
	n, _ := file.ReadAt(data, 0) // a short or unreadable file is of no format
	return data[:n]
}

// Identify says by a regular file's content whether it is a slide or an image. The files of a
// DICOM series share a series, which is otherwise empty.
func Identify(path string) (image bool, series string) {
	var s Source
	defer s.Close()
	file, err := s.open(path)
	if err != nil {
		return false, ""
	}
	start := head(file)
	if dicom.Is(start) {
		return true, dicom.Series(file)
	}
	return tiff.Is(start) || plain.Is(start), ""
}

// Open reads the headers of one file, or of the files of a DICOM series. Its error gives the
// reason why they cannot be coded safely.
func Open(paths []string, settings Settings) (*Source, error) {
	s := new(Source)
	if err := s.read(paths, settings); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) open(path string) (*io.SectionReader, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s.files, s.opened = append(s.files, file), append(s.opened, info)
	return io.NewSectionReader(file, 0, info.Size()), nil
}

func readSlide(files []*io.SectionReader) (slide *raster.Slide, main int, err error) {
	switch start := head(files[0]); {
	case dicom.Is(start): // first, since its preamble may be a TIFF's header
		return dicom.Read(files)
	case len(files) > 1:
		err = errors.New("only a DICOM slide can have several files")
	case tiff.Is(start):
		slide, err = tiff.Read(files[0])
	case plain.Is(start):
		slide, err = plain.Read(files[0])
	default:
		err = errors.New("it is not DICOM, TIFF, SVS, PNG or JPEG")
	}
	return slide, 0, err
}

func (s *Source) read(paths []string, settings Settings) (err error) {
	if err := settings.Check(); err != nil {
		return err
	}
	if len(paths) == 0 || len(paths) > maxFiles {
		return fmt.Errorf("it has %d files, and a slide has from 1 to %d", len(paths), maxFiles)
	}
	files, size := make([]*io.SectionReader, len(paths)), int64(0)
	for i, path := range paths {
		if files[i], err = s.open(path); err != nil {
			return err
		}
		size += files[i].Size()
	}
	slide, main, err := readSlide(files)
	if err != nil {
		return err
	}
	if s.image, err = slide.Image.Tiled(settings.Tile); err != nil {
		return err
	}
	if s.families = s.image.WithData(); len(s.families) == 0 {
		return errors.New("all its tiles are blank")
	}
	if settings.MaxFamilies >= len(s.families) {
		settings.MaxFamilies = 0
	} else if settings.MaxFamilies > 0 {
		s.families = s.families[:settings.MaxFamilies]
	}
	if settings.Tile = s.image.Tile; settings.L2Quality == pyramid.Automatic {
		settings.L2Quality, s.plainAutomatic = 0, slide.Plain
	}
	s.Path, s.novel = paths[main], slide.Turned
	s.header = &bundle.Header{Version: pyramid.Version2, Grid: s.image.Grid, Metadata: slide.Metadata, Settings: settings, Source: slide.Format, SourceBytes: size}
	return s.header.Check()
}

// UseVersion1 has the bundle be one that the first release of warp can read.
func (s *Source) UseVersion1() {
	s.header.Version, s.header.Settings = pyramid.Version1, s.settingsV1()
}

func (s *Source) settingsV1() Settings {
	settings := s.header.Settings
	if s.plainAutomatic {
		settings.L2Quality = 95
	}
	return settings
}

// Close releases the files.
func (s *Source) Close() {
	for _, file := range s.files {
		file.Close()
	}
}

func (s *Source) unchanged() error {
	for i, file := range s.files {
		now, err := os.Stat(file.Name())
		if then := s.opened[i]; err != nil || !os.SameFile(now, then) || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime()) {
			return errChanged
		}
	}
	return nil
}
