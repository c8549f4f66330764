package slides

import (
	"errors"
	"fmt"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// deidentify offers a cleaned copy in the place of a file, or nothing. The copy is an ordinary
// file to the rest of the transfer, so it resumes, and any receiver takes it.
func (w *walker) deidentify(file *source.Entry, folder *folder, offer func(*source.Entry)) {
	w.session.Counts.Checks.Add(1)
	err := folder.checkWhole(file)
	if err == nil {
		file.Size, err = file.File.Transform(slide.Clean)
	}
	switch w.session.Counts.Checks.Add(-1); {
	case errors.Is(err, slide.ErrLabel):
		w.session.Report.Notice(fmt.Sprintf("%s stays behind: %v", file.Path, err))
	case err != nil:
		w.skip(file, err)
	default:
		offer(file)
	}
}

func (w *walker) skip(file *source.Entry, cause error) {
	reason := "it cannot be de-identified: " + failure.Cause(cause).Error()
	w.session.Link.Send(&protocol.Omit{Path: file.Path, Reason: reason})
	w.session.Record(session.Outcome{Path: file.Path, Status: protocol.Skipped, Reason: reason})
}
