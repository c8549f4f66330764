package slides

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/receive"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// A Sink is the receive.SlideSink.
type Sink struct {
	options    *session.ReceiveOptions
	tags       *slide.Tags
	rebuilding sync.Mutex // one slide at a time, to bound the memory
}

// NewSink checks the slide format in options.
func NewSink(options *session.ReceiveOptions) (*Sink, error) {
	switch format := format(options); {
	case format != "same" && suffixes[format] == "":
		return nil, failure.Usagef("unknown slide format %q: choose tiff, dicom, same or bundle", options.SlideFormat)
	case options.DICOMTags != "" && format != "dicom" && format != "same":
		return nil, errTagsNeedDICOM
	}
	tags, err := slide.ReadTags(options.DICOMTags)
	return &Sink{options: options, tags: tags}, failure.Usage(err)
}

var suffixes = map[string]string{"tiff": tiffSuffix, "dicom": dicomSuffix, "bundle": bundleSuffix}

// Open starts or resumes the partial bundle of an offered slide.
func (k *Sink) Open(s *session.Session, dir *store.Dir, entry uint64, offer *protocol.Offer) (receive.Bundle, *protocol.Answer, error) {
	partial, err := dir.Bundle(offer)
	if err != nil {
		return nil, nil, err
	}
	families, size, err := slide.Resume(s.Ctx, partial.File)
	if err != nil {
		partial.Close()
		return nil, nil, err
	}
	return &incoming{
		sink: k, session: s, dir: dir, offer: offer, partial: partial, rebuilt: protocol.Rebuilt{Entry: entry, Reused: size},
		options: slide.Options{Engine: s.EngineOptions(), BatchSize: k.options.SlideBatch},
	}, &protocol.Answer{Entry: entry, Families: families, SlideV1: partial.V1}, nil
}

// An incoming slide appends to a partial bundle. Chunks go straight to their places: if the
// session ends with a gap among them, the next finds it by the records' checksums.
type incoming struct {
	sink    *Sink
	session *session.Session
	options slide.Options
	dir     *store.Dir
	offer   *protocol.Offer
	partial *store.Bundle
	rebuilt protocol.Rebuilt
	info    *slide.Info
}

func (s *incoming) Write(chunk int64, data []byte, written func()) error {
	defer written()
	_, err := s.partial.File.WriteAt(data, s.rebuilt.Reused+chunk*protocol.ChunkSize)
	return err
}

func (s *incoming) Discard() { s.partial.Discard() }
func (s *incoming) Close()   { s.partial.Close() }

// Commit keeps the bundle for another try unless it is delivered, or is itself at fault.
func (s *incoming) Commit(path string) error {
	s.sink.rebuilding.Lock()
	defer s.sink.rebuilding.Unlock()
	err := s.rebuild(path)
	if s.session.Ctx.Err() == nil && !store.Fatal(err) && !errors.Is(err, store.ErrConflict) && !errors.Is(err, slide.ErrEngine) {
		s.Discard()
	}
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("it would arrive as %s, but %w", s.rebuilt.Name, err)
	} else if err != nil {
		return err
	}
	info, _ := json.Marshal(s.info) // it holds nothing that could fail
	s.rebuilt.Info = string(info)
	s.session.Link.Send(&s.rebuilt)
	record(s.session, path, &s.rebuilt, s.info)
	return nil
}

func (s *incoming) rebuild(path string) error {
	if err := slide.Seal(s.session.Ctx, s.partial.File); err != nil {
		return err
	}
	bundle, err := slide.OpenBundle(s.partial.File)
	if err != nil {
		return err
	}
	suffix := suffixes[bundle.Format(format(s.sink.options))]
	s.rebuilt.Name = slide.Stem(s.offer.Name) + suffix
	if suffix == dicomSuffix {
		if err := bundle.SetTags(s.sink.tags, path, s.session.Report.Notice); err != nil {
			return err
		}
		return s.writeSeries(bundle)
	}
	d, err := s.draft(s.dir, s.rebuilt.Name)
	if err != nil {
		return err
	}
	defer d.Close()
	if suffix == tiffSuffix {
		s.info, err = bundle.WriteTIFF(s.session.Ctx, d.content, s.options)
	} else if s.info, err = bundle.Verify(s.session.Ctx); err == nil {
		_, err = io.Copy(d.content, io.NewSectionReader(s.partial.File, 0, s.info.BundleBytes))
	}
	if err != nil {
		return err
	}
	return s.deliver(d, "")
}

// writeSeries names no file before all are written.
func (s *incoming) writeSeries(bundle *slide.Bundle) error {
	const readable = 0o444
	offer := *s.offer
	offer.Kind, offer.Name, offer.Mode = protocol.Directory, s.rebuilt.Name, offer.Mode|offer.Mode&readable>>2|0o700
	plan, err := s.dir.Plan(&offer)
	if err != nil {
		return err
	}
	dir, err := plan.Directory()
	if err != nil {
		return err
	}
	defer dir.Close()
	scratch, err := s.draft(dir, "scratch")
	if err != nil {
		return err
	}
	drafts := []*draft{scratch}
	defer func() {
		for _, d := range drafts {
			d.Close()
		}
	}()
	s.info, err = bundle.WriteDICOM(s.session.Ctx, scratch.content, func(name string) (io.Writer, error) {
		d, err := s.draft(dir, name)
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, d)
		return d.content, nil
	}, s.options)
	scratch.Discard()
	for i := 1; i < len(drafts) && err == nil; i++ {
		err = s.deliver(drafts[i], drafts[i].name)
	}
	return cmp.Or(err, dir.Finish(err == nil))
}

// A draft is a delivered file on its way to its name.
type draft struct {
	*store.File
	name    string
	content *os.File
}

func (s *incoming) draft(dir *store.Dir, name string) (*draft, error) {
	source := s.offer
	file, content, err := dir.Draft(&protocol.Offer{Kind: protocol.Stream, Name: name, Mode: source.Mode, ModTime: source.ModTime})
	return &draft{file, name, content}, err
}

// deliver hashes what the disk holds.
func (s *incoming) deliver(d *draft, name string) (err error) {
	f, hasher := protocol.Delivered{Name: name}, blake3.New()
	if f.Size, err = io.CopyBuffer(hasher, io.NewSectionReader(d.content, 0, protocol.MaxFileSize), make([]byte, protocol.ChunkSize)); err != nil {
		return err
	}
	f.Hash = protocol.Hash(hasher.Sum(nil))
	f.Status, err = d.Commit(f.Size, f.Hash)
	s.rebuilt.Files = append(s.rebuilt.Files, f)
	return err
}
