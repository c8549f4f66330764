package transfer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/store"
)

var errSlideToStream = errors.New("a slide cannot be rebuilt on standard output: receive into a directory, or send it without --slide")

// A slideSink appends to a partial bundle. Chunks go straight to their places: if the session
// ends with a gap among them, the next finds it by the records' checksums.
type slideSink struct {
	*receiver
	entry     *incoming
	partial   *store.Bundle
	withdrawn atomic.Bool // the sender offers the original instead
	rebuilt   protocol.Rebuilt
	info      *slide.Info
}

func (r *receiver) takeSlide(e *incoming) error {
	partial, err := e.parent.dir.Bundle(e.offer)
	if err != nil {
		return err
	}
	families, size, err := slide.Resume(partial.File)
	if err != nil {
		partial.Close()
		return err
	}
	r.unbounded.Store(true)
	sink := &slideSink{receiver: r, entry: e, partial: partial, rebuilt: protocol.Rebuilt{Entry: e.id, Reused: size}}
	r.answer(e, sink, &protocol.Answer{Families: families})
	return nil
}

func (s *slideSink) Write(chunk int64, data []byte, written func()) error {
	defer written()
	_, err := s.partial.File.WriteAt(data, s.rebuilt.Reused+chunk*protocol.ChunkSize)
	return err
}

func (s *slideSink) Discard() { s.partial.Discard() }

func (s *slideSink) Close() {
	if s.withdrawn.Load() {
		s.Discard()
	}
	s.partial.Close()
}

// Commit keeps the bundle for another try unless it is delivered, or is itself at fault.
func (s *slideSink) Commit(int64, protocol.Hash) (protocol.Status, error) {
	s.rebuilding.Lock()
	defer s.rebuilding.Unlock()
	err := s.rebuild()
	if s.ctx.Err() == nil && !store.Fatal(err) && !errors.Is(err, store.ErrConflict) && !errors.Is(err, slide.ErrEngine) {
		s.Discard()
	}
	if errors.Is(err, store.ErrConflict) {
		err = fmt.Errorf("it would arrive as %s, but %w", s.rebuilt.Name, err)
	}
	return protocol.Transferred, err
}

func (s *slideSink) rebuild() error {
	if err := slide.Seal(s.partial.File); err != nil {
		return err
	}
	bundle, err := slide.OpenBundle(s.partial.File)
	if err != nil {
		return err
	}
	suffix, _ := s.options.slideSuffix() // Receive has checked it
	s.rebuilt.Name = slideStem(s.entry.offer.Name) + suffix
	if suffix == dicomSuffix {
		return s.writeSeries(bundle)
	}
	d, err := s.draft(s.entry.parent.dir, s.rebuilt.Name)
	if err != nil {
		return err
	}
	defer d.Close()
	if suffix == tiffSuffix {
		s.info, err = bundle.WriteTIFF(s.ctx, d.content, s.slideOptions())
	} else if s.info, err = bundle.Verify(s.ctx); err == nil {
		_, err = io.Copy(d.content, io.NewSectionReader(s.partial.File, 0, s.info.BundleBytes))
	}
	if err != nil {
		return err
	}
	return s.deliver(d, "")
}

// writeSeries names no file before all are written.
func (s *slideSink) writeSeries(bundle *slide.Bundle) error {
	const readable = 0o444
	offer := *s.entry.offer
	offer.Kind, offer.Name, offer.Mode = protocol.Directory, s.rebuilt.Name, offer.Mode|offer.Mode&readable>>2|0o700
	dir, err := s.entry.parent.dir.Enter(&offer)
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
	s.info, err = bundle.WriteDICOM(s.ctx, scratch.content, func(name string) (io.Writer, error) {
		d, err := s.draft(dir, name)
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, d)
		return d.content, nil
	}, s.slideOptions())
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

func (s *slideSink) draft(dir *store.Dir, name string) (*draft, error) {
	source := s.entry.offer
	file, content, err := dir.Draft(&protocol.Offer{Kind: protocol.Stream, Name: name, Mode: source.Mode, ModTime: source.ModTime})
	return &draft{file, name, content}, err
}

// deliver hashes what the disk holds.
func (s *slideSink) deliver(d *draft, name string) (err error) {
	f, hasher := protocol.Delivered{Name: name}, blake3.New()
	if f.Size, err = io.CopyBuffer(hasher, io.NewSectionReader(d.content, 0, protocol.MaxFileSize), make([]byte, protocol.ChunkSize)); err != nil {
		return err
	}
	f.Hash = protocol.Hash(hasher.Sum(nil))
	f.Status, err = d.Commit(f.Size, f.Hash)
	s.rebuilt.Files = append(s.rebuilt.Files, f)
	return err
}

// settle precedes the entry's Result.
func (s *slideSink) settle(o outcome) {
	switch {
	case s.withdrawn.Load():
	case !o.status.Arrived():
		s.record(o)
	default:
		info, _ := json.Marshal(s.info) // it holds nothing that could fail
		s.rebuilt.Info = string(info)
		s.link.Send(&s.rebuilt)
		s.recordSlide(o.path, &s.rebuilt, s.info)
	}
}
