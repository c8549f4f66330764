package transfer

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
	"github.com/warp/warp/transfer/internal/source"
)

// A slideSender codes one slide at a time, while the walk waits: the original can be offered
// in its place only as long as the walk is in its directory.
type slideSender struct {
	*sender
	folders []*slideFolder // by depth
	current *outgoingSlide
}

type outgoingSlide struct {
	source   *slide.Source
	files    []*source.Entry
	answered chan *protocol.Answer // takes one
	ctx      context.Context       // ends once the entry is settled
	cancel   context.CancelFunc
	problem  error // why it was abandoned; under the entry's lock
	rebuilt  *protocol.Rebuilt
}

func (s *slideSender) walk() iter.Seq[*source.Entry] {
	if s.options.Slide == nil {
		return s.tree.Walk
	}
	return s.tree.WalkWith(s.substitute)
}

func (s *slideSender) substitute(file *source.Entry, siblings iter.Seq[*source.Entry], offer func(*source.Entry)) bool {
	isImage, series := slide.Identify(file.File.Local())
	if !isImage {
		return false
	}
	folder := s.folderOf(file, siblings)
	group := folder.series[series]
	if group == nil {
		group = &slideGroup{files: []*source.Entry{file}}
	}
	if !group.tried {
		group.tried, group.problem = true, s.send(group.files, folder, offer)
	}
	if group.problem != nil && s.ctx.Err() == nil {
		s.report.notice(fmt.Sprintf("%s travels unchanged: %v", file.Path, group.problem))
	}
	return group.problem == nil && group.has(file)
}

// send returns why the files are to travel unchanged, or nil.
func (s *slideSender) send(files []*source.Entry, folder *slideFolder, offer func(*source.Entry)) (err error) {
	out := &outgoingSlide{files: files, answered: make(chan *protocol.Answer, 1)}
	if err := out.unchanged(); err != nil {
		return err
	}
	paths := map[string]*source.Entry{}
	var locals []string
	for _, file := range files {
		paths[file.File.Local()], locals = file, append(locals, file.File.Local())
	}
	if out.source, err = slide.Open(locals, *s.options.Slide); err != nil {
		return err
	}
	defer out.source.Close()
	entry := *paths[out.source.Path]
	if err := folder.vacant(entry.Name); err != nil {
		return err
	}
	s.checks.Add(1)
	if err = out.source.Sample(s.ctx); err == nil {
		entry.Slide, err = out.source.Key(s.ctx)
	}
	if s.checks.Add(-1); err != nil {
		return err
	}
	folder.take(entry.Name)
	entry.Kind, entry.File = protocol.Stream, nil
	out.ctx, out.cancel = context.WithCancel(s.ctx)
	defer out.cancel()
	s.current = out
	offer(&entry)
	return out.problem
}

func (o *outgoingSlide) unchanged() error {
	for _, file := range o.files {
		if err := file.File.Unchanged(); err != nil {
			return err
		}
	}
	return nil
}

// A vouchedWriter passes on only what came from the source that the key stands for, since the
// receiver keeps it even if this end is killed.
type vouchedWriter struct {
	to    io.Writer
	slide *outgoingSlide
}

func (w vouchedWriter) Write(data []byte) (int, error) {
	if err := w.slide.unchanged(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

// offer offers any entry, and returns only when a slide has been sent.
func (s *slideSender) offer(e *outgoing) error {
	if !e.IsSlide() {
		return s.sender.offer(e)
	}
	e.slide = s.current
	s.unbounded.Store(true)
	if err := s.sender.offer(e); err != nil {
		return err
	}
	select {
	case <-e.slide.ctx.Done():
		return s.ctx.Err()
	case answer := <-e.slide.answered:
		return s.stream(e, answer.Families)
	}
}

func (s *slideSender) stream(e *outgoing, have int) error {
	reader, writer := io.Pipe()
	coded := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(vouchedWriter{writer, e.slide}, protocol.ChunkSize)
		err := e.slide.source.Stream(e.slide.ctx, buffered, have, s.slideOptions())
		if err == nil {
			err = cmp.Or(buffered.Flush(), e.slide.unchanged())
		}
		coded <- err
		writer.CloseWithError(err)
	}()
	sendErr := s.sendStream(e, reader)
	reader.Close()
	switch err := <-coded; {
	case s.ctx.Err() != nil:
		return s.ctx.Err()
	case e.isClosed():
		return nil // it is complete, or the receiver has left it out
	case errors.Is(err, slide.ErrEngine):
		return err
	case err != nil:
		e.mu.Lock()
		e.slide.problem = err
		e.mu.Unlock()
		s.abandon(e, protocol.Skipped, "its original follows")
		return nil //nolint:nilerr // the walk reports the problem
	}
	return sendErr
}

func (s *sender) rebuilt(m *protocol.Rebuilt) error {
	e, err := s.entry(m.Entry)
	if err != nil {
		return err
	}
	if e.slide == nil || e.slide.rebuilt != nil || len(m.Files) == 0 {
		return violation("%q is no slide that could be rebuilt", e.Path)
	}
	e.slide.rebuilt = m
	return nil
}

// settleSlide says nothing of one that was abandoned, since its original tells the outcome.
func (s *sender) settleSlide(e *outgoing, o outcome) error {
	e.slide.cancel()
	e.mu.Lock()
	abandoned := e.slide.problem != nil
	e.mu.Unlock()
	var info slide.Info
	switch m := e.slide.rebuilt; {
	case abandoned:
	case !o.status.Arrived():
		s.record(o)
	case m == nil || !statesLoss(m, &info):
		return violation("%q arrived, but not what became of it", e.Path)
	default:
		info.Profile = nil
		s.recordSlide(e.Path, m, &info)
	}
	return nil //nolint:nilerr // the slide's problem is no error of the transfer
}

func statesLoss(m *protocol.Rebuilt, info *slide.Info) bool {
	return json.Unmarshal([]byte(m.Info), info) == nil && info.Quality != nil
}
