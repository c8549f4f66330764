package transfer

import (
	"cmp"
	"path"
	"strings"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
)

// A slide travels as a stream that resumes:
//
//  1. The sender samples it, and offers it under a key made from its content and the settings.
//  2. The receiver answers with the families that its partial bundle has for that key.
//  3. The sender codes and streams the rest (send_slide.go). If it cannot, it abandons the
//     entry and offers the original instead.
//  4. The receiver verifies the bundle, rebuilds the slide, and says what it delivered
//     (receive_slide.go).

// Slide is one that has arrived. Events.File tells of each of its files.
type Slide struct {
	Path string // of the file or the directory
	*slide.Info
}

// What a slide's name ends in, by format.
const (
	tiffSuffix   = ".warp.tiff"
	dicomSuffix  = ".warp"
	bundleSuffix = ".wslide"
)

func (o *ReceiveOptions) slideSuffix() (string, error) {
	format := cmp.Or(strings.ToLower(strings.TrimSpace(o.SlideFormat)), "tiff")
	suffix, ok := map[string]string{"tiff": tiffSuffix, "dicom": dicomSuffix, "bundle": bundleSuffix}[format]
	if !ok {
		return "", usagef("unknown slide format %q: choose tiff, dicom or bundle", o.SlideFormat)
	}
	return suffix, nil
}

// slideStem drops a known extension. Any other stays, since DICOM files are often named by UID.
func slideStem(name string) string {
	switch extension := path.Ext(name); strings.ToLower(extension) {
	case ".svs", ".tif", ".tiff", ".btf", ".dcm", ".dicom", ".png", ".jpg", ".jpeg":
		return cmp.Or(strings.TrimSuffix(name, extension), name)
	}
	return name
}

func (e *endpoint) slideOptions() slide.Options {
	mode, _ := accel.ParseMode(normal(e.Engine)) // openEndpoint has checked it
	return slide.Options{Engine: accel.Options{Mode: mode, Devices: e.Devices, Notify: e.report.notice}, BatchSize: e.SlideBatch}
}

// recordSlide reports what was made of the source at sourcePath.
func (s *session) recordSlide(sourcePath string, m *protocol.Rebuilt, info *slide.Info) {
	delivered := path.Join(path.Dir(sourcePath), m.Name)
	for _, f := range m.Files {
		s.record(outcome{path: path.Join(delivered, f.Name), status: f.Status, size: f.Size, hash: f.Hash, lossy: true})
	}
	s.reused.Add(m.Reused)
	emit(s.report, s.Events.Slide, Slide{delivered, info})
}
