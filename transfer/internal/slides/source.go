package slides

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A Source is the send.SlideSource.
type Source struct{ options *session.SendOptions }

// NewSource checks the slide settings in options.
func NewSource(options *session.SendOptions) (*Source, error) {
	return &Source{options}, failure.Usage(options.Slide.Check())
}

// Walk yields the tree's entries, with a slide in the place of each image that can be coded.
func (s *Source) Walk(session *session.Session, tree *source.Tree) iter.Seq2[*source.Entry, send.Slide] {
	w := &walker{session: session, options: s.options, tree: tree}
	return func(yield func(*source.Entry, send.Slide) bool) {
		for entry := range tree.WalkWith(w.substitute) {
			var coded send.Slide
			if entry.IsSlide() {
				coded = w.current
			}
			if !yield(entry, coded) {
				return
			}
		}
	}
}

// A walker is the state of one walk.
type walker struct {
	session *session.Session
	options *session.SendOptions
	tree    *source.Tree
	folders []*slideFolder // by depth
	current *outgoing      // the slide that is being offered
}

func (w *walker) substitute(file *source.Entry, siblings iter.Seq[*source.Entry], offer func(*source.Entry)) bool {
	isImage, series := slide.Identify(file.File.Local())
	if !isImage {
		return false
	}
	folder := w.folderOf(file, siblings)
	group := folder.series[series]
	if group == nil {
		group = &slideGroup{files: []*source.Entry{file}}
	}
	if !group.tried {
		group.tried, group.problem = true, w.send(group.files, folder, offer)
	}
	if group.problem != nil && w.session.Ctx.Err() == nil {
		w.session.Report.Notice(fmt.Sprintf("%s travels unchanged: %v", file.Path, group.problem))
	}
	return group.problem == nil && group.has(file)
}

// send returns why the files are to travel unchanged, or nil.
func (w *walker) send(files []*source.Entry, folder *slideFolder, offer func(*source.Entry)) (err error) {
	s := w.session
	out := &outgoing{session: s, files: files, options: slide.Options{Engine: s.EngineOptions(), BatchSize: w.options.SlideBatch}}
	if err := out.unchanged(); err != nil {
		return err
	}
	paths := map[string]*source.Entry{}
	var locals []string
	for _, file := range files {
		paths[file.File.Local()], locals = file, append(locals, file.File.Local())
	}
	if out.source, err = slide.Open(locals, *w.options.Slide); err != nil {
		return err
	}
	defer out.source.Close()
	entry := *paths[out.source.Path]
	if err := folder.vacant(entry.Name); err != nil {
		return err
	}
	s.Counts.Checks.Add(1)
	if err = out.source.Sample(s.Ctx); err == nil {
		entry.Slide, err = out.source.Key(s.Ctx)
	}
	if s.Counts.Checks.Add(-1); err != nil {
		return err
	}
	folder.take(entry.Name)
	entry.Kind, entry.File = protocol.Stream, nil
	w.current = out
	offer(&entry)
	return out.problem
}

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

func (o *outgoing) Encode(ctx context.Context, to io.Writer, families int) error {
	buffered := bufio.NewWriterSize(checkedWriter{to, o}, protocol.ChunkSize)
	if err := o.source.Stream(ctx, buffered, families, o.options); err != nil {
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
