package store

import (
	"errors"
	"io"
	"os"

	"github.com/warp/warp/protocol"
)

// keyHeader is the magic, version 1 and no feature bits. The slide's key follows.
const keyHeader = "warpslid\x01\x00\x00\x00\x00\x00\x00\x00"

var errDrySlide = errors.New("a dry run cannot tell what a slide would become")

// A Bundle is the locked partial in which a slide's bundle grows. It never takes a name. In
// place of a journal it has the key of what it holds.
type Bundle struct {
	File    *os.File
	V1      bool // it has the offer's SlideV1 as its key
	partial *partial
}

// Bundle opens the offered slide's partial, which is empty unless it has one of the offer's keys.
func (d *Dir) Bundle(offer *protocol.Offer) (*Bundle, error) {
	if d.store.options.DryRun {
		return nil, errDrySlide
	}
	if err := d.volume.probe(d.root); err != nil {
		return nil, err
	}
	name := partialName(offer.Name + "/slide")
	p := &partial{dir: d, offer: offer, name: name}
	key := keyHeader + string(offer.Slide[:])
	var err error
	if p.file, p.info, err = d.state.lock(p.name); err == nil {
		found := d.state.readKey(p.name, len(key))
		if found == key || offer.SlideV1 != (protocol.Hash{}) && found == keyHeader+string(offer.SlideV1[:]) {
			return &Bundle{p.file, found != key, p}, nil
		}
		p.file.Close()
	}
	if !errors.Is(err, errBusy) {
		err = p.create(name)
	}
	if err != nil {
		return nil, d.explain(err)
	}
	b := &Bundle{p.file, false, p}
	if err := d.state.writeKey(p.name, key); err != nil {
		b.Discard()
		return nil, err
	}
	return b, nil
}

func (s stateFiles) readKey(partial string, size int) string {
	file, err := s.open(journalName(partial), readFlags)
	if err != nil {
		return ""
	}
	defer file.Close()
	key, _ := io.ReadAll(io.LimitReader(file, int64(size)+1))
	return string(key)
}

// writeKey flushes the directory first, so that no crash leaves the new key with an old partial.
func (s stateFiles) writeKey(partial, key string) error {
	_ = s.root.Remove(journalName(partial))
	if err := s.root.with((*openDir).sync); err != nil {
		return err
	}
	file, err := s.root.OpenFile(journalName(partial), writeFlags|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(key)
	return errors.Join(err, file.Close())
}

// Close keeps the partial for another session, unless Discard came first.
func (b *Bundle) Close() { b.File.Close() }

// Discard deletes the partial.
func (b *Bundle) Discard() {
	if b.partial.file != nil {
		_ = b.partial.dir.root.Remove(journalName(b.partial.name))
		b.partial.discard()
	}
}

// Draft starts a file that the receiver itself writes. The offer is of a stream.
// The caller takes its hash from what the file holds in the end.
func (d *Dir) Draft(offer *protocol.Offer) (*File, *os.File, error) {
	plan, err := d.Plan(offer)
	if err != nil {
		return nil, nil, err
	}
	f, err := plan.File()
	if err != nil {
		return nil, nil, err
	}
	p, err := f.open(false)
	if err != nil {
		return nil, nil, err
	}
	// The guard cannot tell the caller's writes from another program's.
	p.guard.close()
	p.guard = nil
	return f, p.file, nil
}
