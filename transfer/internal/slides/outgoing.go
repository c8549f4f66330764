package slides

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// An outgoing slide is a send.Slide.
type outgoing struct {
	session *session.Session
	source  *slide.Source
	files   []*source.Entry
	options slide.Options
	problem error // why it was withdrawn
}

func (o *outgoing) unchanged() error {
	for _, file := range o.files {
		if err := file.File.Unchanged(); err != nil {
			return err
		}
	}
	return nil
}

func (o *outgoing) Encode(ctx context.Context, to io.Writer, answer *protocol.Answer) error {
	if answer.SlideV1 {
		o.source.UseVersion1()
	}
	buffered := bufio.NewWriterSize(checkedWriter{to, o}, protocol.ChunkSize)
	if err := o.source.Stream(ctx, buffered, answer.Families, o.options); err != nil {
		return err
	}
	return cmp.Or(buffered.Flush(), o.unchanged())
}

func (o *outgoing) Withdraw(cause error) error {
	if errors.Is(cause, slide.ErrEngine) {
		return cause
	}
	o.problem = cause
	return nil
}

func (o *outgoing) Record(outcome session.Outcome, m *protocol.Rebuilt) error {
	if !outcome.Status.Arrived() {
		o.session.Record(outcome)
		return nil
	}
	var info slide.Info
	if m == nil || json.Unmarshal([]byte(m.Info), &info) != nil || info.Quality == nil {
		return failure.Violation("%q arrived, but not what became of it", outcome.Path)
	}
	info.Profile = nil
	record(o.session, outcome.Path, m, &info)
	return nil
}

// A checkedWriter fails if the source changed after it was hashed for the key, since the
// receiver keeps what is written even if this end is killed.
type checkedWriter struct {
	to    io.Writer
	slide *outgoing
}

func (w checkedWriter) Write(data []byte) (int, error) {
	if err := w.slide.unchanged(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}
