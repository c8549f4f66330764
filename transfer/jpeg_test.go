package transfer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

// savedByJPEG sends source with that codec, checks the copy and returns the share of bytes saved.
func savedByJPEG(t *testing.T, source, name string) float64 {
	t.Helper()
	x, out := newTrial(t), t.TempDir()
	x.send.Codec, x.send.Lanes = "jpeg", 1
	r := x.expect(t, nil, out, source)
	testtree.Same(t, source, out+"/"+name)
	saved := 1 - float64(r.WireBytes)/float64(r.Bytes)
	t.Logf("%s: %d bytes, %.1f%% saved", name, r.Bytes, 100*saved)
	return saved
}

func TestJPEGShrinksInEveryContainer(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow under the race detector")
	}
	tiles := jpegtest.Files(12, 256, jpeg.RGB, 99)
	large := jpegtest.File(1152, 1152, jpeg.RGB, 99, 1)
	if len(slices.Concat(tiles...)) < mebibyte || len(large) < 2*mebibyte {
		t.Fatalf("the tiles or the image of %d bytes are too small to be cut into chunks", len(large))
	}
	// One tile is a whole image in a frame of its own, and pays most for its model.
	least := savedByJPEG(t, testtree.Write(t, t.TempDir(), "tile", tiles[0]), "tile") - 0.04
	if least < 0.03 {
		t.Fatal("a single image does not shrink")
	}
	for name, content := range map[string][]byte{
		"large.jpg":     large,
		"shard.tar":     jpegtest.Tar(append(slices.Clone(tiles), large)),
		"fragments.dcm": jpegtest.DICOM(append(slices.Clone(tiles), large), 100_000),
		"tiles.tif":     jpegtest.TIFF{Order: binary.LittleEndian}.With(tiles),
		"strips.tif":    jpegtest.TIFF{Order: binary.BigEndian, Big: true, WithStrips: true}.With([][]byte{tiles[0], large}),
	} {
		if savedByJPEG(t, testtree.Write(t, t.TempDir(), name, content), name) < least {
			t.Errorf("%s: want at least %.1f%% saved", name, 100*least)
		}
	}
	tree := t.TempDir() + "/tree"
	for i, tile := range tiles {
		testtree.Write(t, tree, fmt.Sprint(i), tile)
	}
	if savedByJPEG(t, tree, "tree") < least {
		t.Errorf("small files: want at least %.1f%% saved", 100*least)
	}
}

func TestJPEGShrinksInAStream(t *testing.T) {
	archive := jpegtest.Tar(jpegtest.Files(1, 1152, jpeg.RGB, 99))
	x, out := newTrial(t), t.TempDir()
	x.send.Codec, x.send.Lanes, x.send.Stream = "jpeg", 1, bytes.NewReader(archive)
	if r := x.expect(t, nil, out, "-"); r.WireBytes > r.Bytes*6/10 {
		t.Errorf("%+v", r.Summary)
	}
	if got, err := os.ReadFile(out + "/stdin"); err != nil || !bytes.Equal(got, archive) {
		t.Errorf("the copy differs, or %v", err)
	}
}

func TestJPEGCodecStillCompressesOtherData(t *testing.T) {
	weights := make([]byte, mebibyte)
	sample.Weights(weights, 1)
	x, source, out := newTrial(t), testtree.Write(t, t.TempDir(), "weights", weights), t.TempDir()
	x.send.Codec, x.send.Lanes = "jpeg", 1
	if r := x.expect(t, nil, out, source); r.WireBytes > r.Bytes*3/4 {
		t.Errorf("%+v", r.Summary)
	}
	testtree.Same(t, source, out+"/weights")
}

func TestJPEGPackingResumes(t *testing.T) {
	image := jpegtest.File(1152, 1152, jpeg.RGB, 99, 1)
	content := slices.Concat(image, testtree.Random(24*mebibyte, 1), image)
	source, out := testtree.Write(t, t.TempDir(), "file", content), t.TempDir()
	interrupt(t, out, source, false)
	x := newTrial(t)
	x.send.Codec, x.send.Lanes = "jpeg", 1
	if r := x.expect(t, nil, out, source); r.MovedBytes == r.Bytes || r.WireBytes > r.MovedBytes-int64(len(image))/20 {
		t.Errorf("nothing was kept, or nothing saved: %+v", r.Summary)
	}
	testtree.Same(t, source, out+"/file")
}

func TestJPEGSavingsOnRealFiles(t *testing.T) {
	for path, least := range map[string]float64{
		"slides/camelyon-jpeg.dcm": 0.17, "slides/CMU-1-Small-Region.svs": 0.29, "corpus/fireworks.jpeg": 0.17,
	} {
		source := testtree.Write(t, t.TempDir(), "file", testtree.RealData(t, path))
		if savedByJPEG(t, source, "file") < least {
			t.Errorf("%s: want at least %.0f%% saved", path, 100*least)
		}
	}
}
