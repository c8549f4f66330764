package slides

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A Source is the send.SlideSource.
type Source struct {
	options     *session.SendOptions
	excluded    *filter.Filter
	tags        *slide.Tags
	warnOfOlder sync.Once
}

// NewSource checks the options for slides. It returns nil if they leave every file as it is.
func NewSource(paths []string, spellings []filter.Root, options *session.SendOptions) (send.SlideSource, error) {
	switch {
	case options.Slide == nil && (options.SlideExclude != nil || options.DICOMTags != ""):
		return nil, failure.Usagef("--slide-exclude and --dicom-tags tune --slide, which is not given")
	case options.Slide == nil && !options.Deidentify:
		return nil, nil
	case options.Deidentify && slices.Contains(paths, source.StreamPath):
		return nil, failure.Usagef("a stream cannot be de-identified: save it as a file first")
	case options.DICOMTags != "" && (options.To != "" || options.Hosts != nil) && (options.Far == nil || format(options.Far) == "tiff"):
		return nil, errTagsNeedDICOM
	case options.Slide != nil:
		if err := options.Slide.Check(); err != nil {
			return nil, failure.Usage(err)
		}
	}
	s := &Source{options: options}
	var err error
	if s.excluded, err = filter.New(filter.Rules{Exclude: options.SlideExclude}, spellings); err != nil {
		return nil, failure.Usage(err)
	}
	s.tags, err = slide.ReadTags(options.DICOMTags)
	return s, failure.Usage(err)
}

// Walk yields the tree's entries, with a slide in the place of each image that can be coded.
func (s *Source) Walk(session *session.Session, tree *source.Tree) iter.Seq2[*source.Entry, send.Slide] {
	w := &walker{Source: s, session: session, tree: tree}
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
		for _, notice := range s.excluded.Notices() {
			session.Report.Notice(strings.Replace(notice, "--exclude", "--slide-exclude", 1))
		}
	}
}

// A walker is the state of one walk.
type walker struct {
	*Source
	session *session.Session
	tree    *source.Tree
	folders []*folder // by depth
	current *outgoing // the slide that is being offered
}

// substitute reports whether it has dealt with a file: coded it, or de-identified it.
func (w *walker) substitute(file *source.Entry, siblings iter.Seq[*source.Entry], offer func(*source.Entry)) bool {
	isImage, series := slide.Identify(file.File.Local())
	if !isImage && !w.options.Deidentify {
		return false
	}
	folder := w.folderOf(file, siblings)
	if w.options.Deidentify && isImage && (slide.NamedAsLabel(file.Name) || slide.NamedAsLabel(filepath.Base(file.File.Local()))) {
		w.skip(file, errors.New("by its name it is a label or a macro image"))
		return true
	}
	if isImage && w.options.Slide != nil && w.code(file, folder, series, offer) {
		return true
	}
	if w.options.Deidentify {
		w.deidentify(file, folder, offer)
	}
	return w.options.Deidentify
}

// code reports whether the file has travelled as a slide, or as a part of one.
func (w *walker) code(file *source.Entry, folder *folder, series string, offer func(*source.Entry)) bool {
	g := folder.series[series]
	if g == nil {
		g = &group{files: []*source.Entry{file}}
	}
	first := !g.tried
	if first {
		g.tried, g.problem = true, w.send(g.files, folder, offer)
	}
	if g.problem != nil && w.session.Ctx.Err() == nil {
		how := "unchanged"
		if w.options.Deidentify {
			how = "without lossy coding"
		}
		if w.session.Report.Notice(fmt.Sprintf("%s travels %s: %v", file.Path, how, g.problem)); first {
			reportUncoded(w.session, file.Path, g)
		}
	}
	return g.problem == nil && g.has(file)
}

// send returns why the files are to travel as they are, or nil.
func (w *walker) send(files []*source.Entry, folder *folder, offer func(*source.Entry)) (err error) {
	s := w.session
	out := &outgoing{session: s, files: files, options: slide.Options{Engine: s.EngineOptions(), BatchSize: w.options.SlideBatch}}
	paths := map[string]*source.Entry{}
	var locals []string
	for _, file := range files {
		if err := cmp.Or(w.checkIncluded(file), folder.checkWhole(file)); err != nil {
			return err
		}
		paths[file.File.Local()], locals = file, append(locals, file.File.Local())
	}
	if err := out.unchanged(); err != nil {
		return err
	}
	if out.source, err = slide.Open(locals, *w.options.Slide); err != nil {
		return err
	}
	defer out.source.Close()
	entry := *paths[out.source.Path]
	if err := folder.checkName(entry.Name); err != nil {
		return err
	}
	if err := w.prepare(out.source, &entry); err != nil {
		return err
	}
	folder.take(entry.Name)
	entry.Kind, entry.File = protocol.Stream, nil
	w.current = out
	offer(&entry)
	return out.problem
}

// checkIncluded fails if SlideExclude matches a file or a directory above it.
func (w *walker) checkIncluded(file *source.Entry) error {
	for at := file.Path; at != "."; at = path.Dir(at) {
		if w.excluded.Excludes(at, at != file.Path) {
			return errors.New("--slide-exclude spares it")
		}
	}
	return nil
}

// prepare decides what the slide's bundle will hold, and gives the entry its keys.
func (w *walker) prepare(from *slide.Source, entry *source.Entry) (err error) {
	s := w.session
	s.Counts.Checks.Add(1)
	defer s.Counts.Checks.Add(-1)
	older := !s.Link.Has(protocol.Slides2)
	if older {
		from.UseVersion1()
	}
	if w.options.Deidentify {
		if err := from.Deidentify(); err != nil {
			return err
		}
	}
	if err := from.Sample(s.Ctx); err != nil {
		return err
	}
	if err := from.SetTags(w.tags, entry.Path, s.Report.Notice); err != nil {
		return err
	}
	if entry.Slide, entry.SlideV1, err = from.Keys(s.Ctx); older {
		entry.Slide, entry.SlideV1 = cmp.Or(entry.SlideV1, entry.Slide), protocol.Hash{}
		w.warnOfOlder.Do(func() {
			s.Report.Notice("warp at the other end is older: slides go in its larger bundle with less colour, and keep less metadata")
		})
	}
	return err
}
