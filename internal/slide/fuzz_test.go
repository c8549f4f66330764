package slide

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"image"
	stdjpeg "image/jpeg"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	xtiff "golang.org/x/image/tiff"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/dicom"
	"github.com/warp/warp/internal/slide/engine"
	"github.com/warp/warp/internal/slide/pyramid"
)

// fuzzPixels keeps each trial quick.
const fuzzPixels = 1 << 16

func inMemoryFile(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func smallTissue() image.Image { return sample.Tissue(20, 17, 1).RGBA() }

func smallBundle(t testing.TB, change func(*Settings)) *os.File {
	file, _ := encode(t, open(t, pngOf(t, smallTissue()), func(s *Settings) { s.Tile = 16; change(s) }), onCPU)
	return file
}

func writeSeries(t testing.TB, b *Bundle) (files []*bytes.Buffer, err error) {
	_, err = b.WriteDICOM(t.Context(), newFile(t, nil), func(string) (io.Writer, error) {
		files = append(files, new(bytes.Buffer))
		return files[len(files)-1], nil
	}, onCPU)
	return files, err
}

// fuzzSource holds that whatever a reader accepts is coded to a family that can be rebuilt, or
// is refused, and that neither is blamed on the engine.
func fuzzSource(f *testing.F) {
	f.Fuzz(func(t *testing.T, data []byte) {
		dicom.Series(inMemoryFile(data))
		slide, _, err := readSlide([]*io.SectionReader{inMemoryFile(data)})
		if err != nil || slide.Image.PieceWidth*slide.Image.PieceHeight > fuzzPixels || slide.Image.Width*slide.Image.Height > 16*fuzzPixels {
			return
		}
		image, err := slide.Image.Tiled(16)
		if err != nil || len(image.WithData()) == 0 {
			return
		}
		settings := DefaultSettings()
		settings.Tile, settings.L2Quality = image.Tile, 0
		opened := must(engine.Open(onCPU.Engine, image.Tile, 1, 1))
		defer opened.Close()
		encoder := pyramid.Coder{Machine: opened.Machines[0], Version: pyramid.Version2, Settings: &settings}
		inputs, err := new(worker).load(image, image.WithData()[:1])
		if err != nil {
			return
		}
		families, err := encoder.Encode(image.Grid, inputs)
		if errors.Is(err, ErrEngine) {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		decoder := pyramid.Coder{Machine: opened.Machines[0], Version: pyramid.Version2, Settings: &settings}
		if tiles, err := decoder.Rebuild(image.Grid, families); err != nil || len(tiles) < pyramid.Levels {
			t.Errorf("%d tiles were rebuilt: %v", len(tiles), err)
		}
	})
}

func FuzzTIFF(f *testing.F) {
	for _, name := range []string{"defaults", "low floor"} {
		file, _ := rebuild(f, smallBundle(f, variants[name]), onCPU)
		f.Add(contentOf(file))
	}
	for _, options := range []*xtiff.Options{nil, {Compression: xtiff.Deflate}} {
		var file bytes.Buffer
		must(0, xtiff.Encode(&file, smallTissue(), options))
		f.Add(file.Bytes())
	}
	fuzzSource(f)
}

func FuzzDICOM(f *testing.F) {
	f.Add(must(writeSeries(f, must(OpenBundle(smallBundle(f, variants["defaults"])))))[0].Bytes())
	for _, name := range []string{"sm_image.dcm", "sparse_no_bot.dcm"} {
		if data, err := os.ReadFile(filepath.Join(os.Getenv("WARP_TESTDATA"), "slides", name)); err == nil {
			f.Add(data)
		}
	}
	fuzzSource(f)
}

func FuzzPlainImage(f *testing.F) {
	var file bytes.Buffer
	must(0, stdjpeg.Encode(&file, smallTissue(), nil))
	f.Add(file.Bytes())
	f.Add(must(os.ReadFile(pngOf(f, smallTissue()))))
	fuzzSource(f)
}

// forge makes a partial bundle whose records have these contents and sound checksums.
func forge(version byte, contents ...[]byte) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	file := append([]byte("\x89WSLIDE\n"), version, 0, 0, 0, 0, 0, 0, 0)
	for number, content := range contents {
		sizes := le.AppendUint32(le.AppendUint32(nil, uint32(len(content))), uint32(len(content)))
		sum := crc32.Checksum(slices.Concat(le.AppendUint32(nil, uint32(number)), sizes, content), table)
		file = slices.Concat(file, le.AppendUint32(sizes, sum), content)
	}
	return file
}

// FuzzBundleContent stands for a peer that computes checksums: what it sends is refused, or
// gives a TIFF that can be read.
func FuzzBundleContent(f *testing.F) {
	series := must(writeSeries(f, must(OpenBundle(smallBundle(f, variants["defaults"])))))
	attributes := must(Open([]string{newFile(f, series[0].Bytes()).Name()}, DefaultSettings()))
	attributes.Close()
	var label bytes.Buffer
	must(0, stdjpeg.Encode(&label, smallTissue(), nil))
	for _, name := range []string{"refined", "sharpened", "high floor"} {
		for _, version := range []byte{1, 2} {
			source := open(f, pngOf(f, smallTissue()), func(s *Settings) { s.Tile = 16; variants[name](s) })
			if version == 1 {
				source.UseVersion1()
			}
			file, _ := encode(f, source, onCPU)
			reader, buffer := must(bundle.Open(inMemoryFile(contentOf(file)))), new(bundle.Buffer)
			must(reader.Family(0, buffer))
			description, family := must(json.Marshal(reader.Header)), buffer.Content[:reader.Size(0)]
			f.Add(version, description, []byte("|MPP = 0.5"), attributes.header.Attributes, label.Bytes(), family)
			must(0, Seal(f.Context(), newFile(f, forge(version, description, nil, nil, nil, nil, nil, family))))
		}
	}
	f.Fuzz(func(t *testing.T, version byte, description, properties, attributes, label, family []byte) {
		file := newFile(t, forge(version, description, nil, properties, attributes, label, nil, family))
		if Seal(t.Context(), file) != nil {
			return
		}
		b := must(OpenBundle(file))
		if b.reader.Tile*b.reader.Tile > fuzzPixels {
			return
		}
		if _, err := b.Verify(t.Context()); err != nil {
			return
		}
		if _, err := writeSeries(t, b); errors.Is(err, ErrEngine) {
			t.Error(err)
		}
		rebuilt := newFile(t, nil)
		if _, err := b.WriteTIFF(t.Context(), rebuilt, onCPU); err != nil {
			return
		}
		slide, _, err := readSlide([]*io.SectionReader{inMemoryFile(contentOf(rebuilt))})
		if err != nil || slide.Image.Width != b.reader.Width || slide.Image.Height != b.reader.Height {
			t.Errorf("the rebuilt slide is not the bundle's: %v", err)
		}
	})
}

// FuzzBundleFraming holds that the index never finds what a scan from the start would not.
func FuzzBundleFraming(f *testing.F) {
	f.Add(contentOf(smallBundle(f, variants["defaults"])))
	f.Fuzz(func(t *testing.T, data []byte) {
		scanned, scanErr := bundle.Scan(inMemoryFile(data), nil)
		if scanned.Size > int64(len(data)) {
			t.Fatalf("%d of %d bytes are said to be sound", scanned.Size, len(data))
		}
		reader, err := bundle.Open(inMemoryFile(data))
		if err != nil {
			return
		}
		if _, err := (&Bundle{reader: reader}).Verify(t.Context()); err == nil && scanErr != nil {
			t.Errorf("it verifies, but a scan says: %v", scanErr)
		}
	})
}
