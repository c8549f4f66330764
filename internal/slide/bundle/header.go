package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
)

const (
	magic = "\x89WSLIDE\n"
	// signatureSize is the magic, then 32 bits each of version and of features that a reader must know.
	signatureSize = len(magic) + 8

	maxDescription = 1 << 16
	// firstFamily is its record's number: the description and the parts of the metadata come before.
	firstFamily = 6
)

// Is reports whether a file that begins with head is a bundle.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// A Header is what a bundle says before its families.
type Header struct {
	Version pyramid.Version `json:"-"`
	raster.Grid
	raster.Metadata
	Settings    pyramid.Settings `json:"settings"`
	Source      string           `json:"source"` // its format
	SourceBytes int64            `json:"source_bytes"`
}

// Check enforces the limits.
func (h *Header) Check() error {
	switch {
	case h.Settings.L2Quality < 0 || h.Settings.Tile != h.Tile || h.SourceBytes < 0 || !h.Plausible(),
		!slices.Contains([]string{"DICOM", "SVS", "TIFF", "PNG", "JPEG"}, h.Source):
		return errors.New("its description holds an impossible value")
	case slices.ContainsFunc(h.Parts(), func(part *[]byte) bool { return len(*part) > raster.MaxMetadata }):
		return fmt.Errorf("a part of its metadata takes more than %d bytes", raster.MaxMetadata)
	}
	for _, extra := range [][]byte{h.Label, h.Overview} {
		if len(extra) > 0 && !soundExtra(extra) {
			return errors.New("its label or overview is no 4:2:0 JPEG within the limits")
		}
	}
	return errors.Join(h.Grid.Check(), h.Settings.Check())
}

// soundExtra decodes the scan too, since a label is delivered as it stands.
func soundExtra(data []byte) bool {
	file, err := jpeg.Parse(data, nil)
	return err == nil && file.V == 2 && file.RGB == 0 && file.Width*file.Height <= raster.MaxExtraPixels && new(jpeg.Coder).Read(file) == nil
}

// Bytes returns the start of a bundle.
func (h *Header) Bytes() []byte {
	description, _ := json.Marshal(h) // Check has ruled out what could fail
	out := appendRecord(le.AppendUint32(le.AppendUint32([]byte(magic), uint32(h.Version)), 0), 0, description)
	for i, part := range h.Parts() {
		out = appendRecord(out, 1+i, *part)
	}
	return out
}

func readHeader(file *io.SectionReader) (h *Header, next int64, err error) {
	signature := make([]byte, signatureSize)
	if err := readFull(file, signature, 0); err != nil && !errors.Is(err, ErrDamaged) {
		return nil, 0, err
	}
	if !Is(signature) {
		return nil, 0, errors.New("it is not a slide bundle, such as `warp slide encode` writes")
	}
	version, features := pyramid.Version(le.Uint32(signature[len(magic):])), le.Uint32(signature[len(magic)+4:])
	if version != pyramid.Version1 && version != pyramid.Version2 || features != 0 {
		return nil, 0, fmt.Errorf("it is a bundle of version %d with features %#x, which needs a newer warp", version, features)
	}
	description, next, err := new(Buffer).read(file, int64(signatureSize), 0, maxDescription)
	if err != nil {
		return nil, 0, err
	}
	h = &Header{Version: version}
	if json.Unmarshal(description, h) != nil {
		return nil, 0, damaged("its description is not the JSON that it should be")
	}
	for i, part := range h.Parts() {
		if *part, next, err = new(Buffer).read(file, next, 1+i, raster.MaxMetadata); err != nil {
			return nil, 0, err
		}
	}
	if err := h.Check(); err != nil {
		return nil, 0, damaged("%v", err)
	}
	return h, next, nil
}
