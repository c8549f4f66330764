// Package slides sends whole-slide images as lossy pyramids, and rebuilds them.
//
// A slide travels as a stream that resumes:
//
//  1. Source.Walk samples it, and offers it under a key made from its content and the settings.
//  2. Sink.Open finds the families that a partial bundle has for that key.
//  3. outgoing.Encode codes the rest. If it cannot, the slide is withdrawn and the original is offered instead.
//  4. incoming.Commit verifies the bundle, rebuilds the slide, and says what it delivered.
package slides

import (
	"cmp"
	"path"
	"strings"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
)

// What a slide's name ends in, by format.
const (
	tiffSuffix   = ".warp.tiff"
	dicomSuffix  = ".warp"
	bundleSuffix = ".wslide"
)

// slideStem drops a known extension. Any other stays, since DICOM files are often named by UID.
func slideStem(name string) string {
	switch extension := path.Ext(name); strings.ToLower(extension) {
	case ".svs", ".tif", ".tiff", ".btf", ".dcm", ".dicom", ".png", ".jpg", ".jpeg":
		return cmp.Or(strings.TrimSuffix(name, extension), name)
	}
	return name
}

// record reports what was made of the source at sourcePath.
func record(s *session.Session, sourcePath string, m *protocol.Rebuilt, info *slide.Info) {
	delivered := path.Join(path.Dir(sourcePath), m.Name)
	for _, f := range m.Files {
		s.Record(session.Outcome{Path: path.Join(delivered, f.Name), Status: f.Status, Size: f.Size, Hash: f.Hash, Lossy: true})
	}
	s.Counts.Reused.Add(m.Reused)
	s.Report.Slide(session.Slide{Path: delivered, Info: info})
}
