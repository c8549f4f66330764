package slide

import (
	"bytes"
	"image"
	stdjpeg "image/jpeg"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/warp/warp/internal/planar"
)

func cleaned(data []byte) ([]byte, error) {
	file, err := Clean(inMemoryFile(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

// cleanSeeds are a file of each format that can be cleaned.
func cleanSeeds(t testing.TB) map[string][]byte {
	bundle := smallBundle(t, variants["defaults"])
	tiff, _ := rebuild(t, bundle, onCPU)
	var photo bytes.Buffer
	must(0, stdjpeg.Encode(&photo, smallTissue(), nil))
	return map[string][]byte{
		"TIFF": contentOf(tiff), "DICOM": must(writeSeries(t, must(OpenBundle(bundle))))[0].Bytes(),
		"JPEG": photo.Bytes(), "PNG": must(os.ReadFile(pngOf(t, smallTissue()))),
	}
}

func pixelsOf(t *testing.T, file []byte) (tiles []*image.RGBA) {
	eachTile(open(t, newFile(t, file).Name(), nil), func(_, _ int, m planar.Image) { tiles = append(tiles, m.RGBA()) })
	return tiles
}

func TestCleaningKeepsThePixelsAndDropsWhatTrails(t *testing.T) {
	for format, original := range cleanSeeds(t) {
		clean := must(cleaned(append(slices.Clip(original), "DOE^JANE"...)))
		same := func(a, b *image.RGBA) bool { return bytes.Equal(a.Pix, b.Pix) }
		if bytes.Contains(clean, []byte("DOE")) || !slices.EqualFunc(pixelsOf(t, original), pixelsOf(t, clean), same) {
			t.Errorf("%s keeps the name, or has other pixels", format)
		}
		if _, err := cleaned(original[:len(original)*2/3]); err == nil {
			t.Errorf("%s that is cut short passes for clean", format)
		}
	}
}

// FuzzClean holds that whatever is cleaned can be read to its stated end.
func FuzzClean(f *testing.F) {
	for _, seed := range cleanSeeds(f) {
		f.Add(seed)
	}
	for _, description := range []string{
		`<OME><Image><Pixels SizeC="3" PhysicalSizeX="1" PhysicalSizeY="1"><TiffData/></Pixels></Image></OME>`,
		`<DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES"/></DataObject>`,
	} {
		seed := cleanSeeds(f)["TIFF"]
		at := bytes.Index(seed, []byte("Aperio"))
		copy(seed[at:], bytes.Repeat([]byte(" "), bytes.IndexByte(seed[at:], 0)))
		copy(seed[at:], description)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Clean(inMemoryFile(data))
		if err != nil {
			return
		}
		if n, err := io.Copy(io.Discard, file); err != nil || n != file.Size() {
			t.Errorf("%d of %d bytes can be read: %v", n, file.Size(), err)
		}
	})
}
