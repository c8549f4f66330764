// Package slides sends whole-slide images as lossy pyramids, and rebuilds them.
//
// A slide travels as a stream that resumes:
//
//  1. Source.Walk samples it, and offers it under a key made from its content and the settings.
//  2. Sink.Open finds the families that a partial bundle has for that key.
//  3. outgoing.Encode codes the rest. If it cannot, the slide is withdrawn and the original is offered instead.
//  4. incoming.Commit verifies the bundle, rebuilds the slide, and says what it delivered.
//
// With Deidentify, a file that is not coded travels as a cleaned copy, or not at all.
package slides

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

// What a slide's name ends in, by format.
const (
	tiffSuffix   = ".warp.tiff"
	dicomSuffix  = ".warp"
	bundleSuffix = ".wslide"
)

var errTagsNeedDICOM = failure.Usagef("--dicom-tags needs --slide-format dicom or same")

// format returns the clean form of what slides are to arrive as.
func format(options *session.ReceiveOptions) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(options.SlideFormat)), "tiff")
}

// reportUncoded tells both users of an image that travels as it is.
func reportUncoded(s *session.Session, path string, g *group) {
	m := &protocol.Uncoded{Path: path, Reason: g.problem.Error()}
	for _, file := range g.files {
		if info, err := os.Stat(file.File.Local()); err == nil {
			m.Size += info.Size()
		}
	}
	if s.Report.Uncoded(m.Path, m.Size, m.Reason); s.Link.Has(protocol.Slides2) {
		s.Link.Send(m)
	}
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
