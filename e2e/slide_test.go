package e2e

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"image/png"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

func writeTissue(t *testing.T, dir string, width, height int) string {
	var file bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, sample.Tissue(width, height, 1).RGBA()))
	return testtree.Write(t, dir, "tissue.png", file.Bytes())
}

// slideCheck runs one of the scripts that read what warp wrote with other libraries.
func slideCheck(t *testing.T, script string, args []string, result any) []byte {
	python := os.Getenv("WARP_SLIDE_PYTHON")
	if python == "" {
		t.Skip("WARP_SLIDE_PYTHON does not name a Python with OpenSlide 4, pydicom, tifffile, imagecodecs and lz4")
	}
	output, err := exec.Command(python, append([]string{"slidecheck/" + script}, args...)...).CombinedOutput()
	if err != nil || json.Unmarshal(output, result) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return output
}

// readIndependently holds what warp stated of a slide against what OpenSlide and pydicom see.
func readIndependently(t *testing.T, original, delivered string, stated event, pixels ...string) {
	t.Run("OpenSlide reads "+filepath.Base(delivered), func(t *testing.T) {
		var seen struct {
			PSNR, Worst         float64
			Drift               float64 `json:"level_drift"`
			Original, Delivered struct {
				Spacing float64
				Profile int
				Extras  []string
			}
		}
		output := slideCheck(t, "check.py", append([]string{original, delivered}, pixels...), &seen)
		if math.Abs(seen.PSNR-stated.Quality.PSNR) > 0.01 || math.Abs(seen.Worst-stated.Quality.Worst) > 0.01 || seen.Drift > 2 {
			t.Errorf("warp states %+v, but OpenSlide sees %s", stated.Quality, output)
		}
		was, is := seen.Original, seen.Delivered
		if math.Abs(was.Spacing-is.Spacing) > was.Spacing/1000 || was.Profile > is.Profile || len(was.Extras) > 0 && !slices.Equal(was.Extras, is.Extras) {
			t.Errorf("something was not kept: %s", output)
		}
	})
}

// codedSlides must arrive rebuilt. The data folder may hold others.
var codedSlides = []string{
	"CMU-1-Small-Region.svs", "camelyon-jpeg.dcm", "example1.tif", "sm_image.dcm", "sparse_no_bot.dcm", "target_image.png",
	"derived/eot/level0.dcm", "derived/multifrag/level0.dcm", "derived/pyramid-bigtiff.tif", "derived/rgb-nobot/level0.dcm",
	"derived/series/level0.dcm", "derived/sparse/level0.dcm",
}

func TestEveryRealSlideArrivesRebuiltOrUnchangedWithAReason(t *testing.T) {
	slides := testtree.RealPath(t, "slides")
	reasons := map[string]string{"camelyon-jpeg2000.dcm": "JPEG 2000", "sm_image_grayscale.dcm": "16-bit", "sm_image_jpegls_nobot.dcm": "JPEG-LS"}
	for _, format := range []string{"tiff", "dicom"} {
		out := t.TempDir()
		sender, receiver := startPair(t, []string{"--slide", slides}, "--out", out, "--slide-format", format)
		said := sender.exits(0)
		receiver.succeeds()
		for name, reason := range reasons {
			testtree.Same(t, filepath.Join(slides, name), filepath.Join(out, "slides", name))
			if !slices.ContainsFunc(sender.all("notice"), func(e event) bool { return strings.Contains(e.Message, name) && strings.Contains(e.Message, reason) }) {
				t.Errorf("no notice says that %s is %s", name, reason)
			}
		}
		for _, file := range slices.Concat(sender.all("file"), receiver.all("file")) {
			content, err := os.ReadFile(filepath.Join(out, file.Path))
			if sum := blake3.Sum256(content); err != nil || file.BLAKE3 != hex.EncodeToString(sum[:]) || file.Lossy != strings.Contains(file.Path, ".warp") {
				t.Errorf("%+v does not describe what arrived: %v", file, err)
			}
		}
		if !strings.Contains(said, "keep the original") {
			t.Errorf("nothing says that the copies are lossy:\n%s", said)
		}
		for _, name := range codedSlides {
			stem := "slides/" + strings.TrimSuffix(name, filepath.Ext(name))
			at := slices.IndexFunc(sender.all("slide"), func(e event) bool { return strings.HasPrefix(e.Path, stem+".warp") })
			if at < 0 {
				t.Errorf("%s was not rebuilt:\n%s", name, said)
				continue
			}
			stated, original := sender.all("slide")[at], filepath.Join(slides, name)
			pixels := original
			switch name {
			case "derived/multifrag/level0.dcm": // OpenSlide refuses it, but it has a twin
				original, pixels = slides+"/derived/eot/level0.dcm", slides+"/derived/eot/level0.dcm"
			case "derived/rgb-nobot/level0.dcm": // OpenSlide shows it in wrong colours
				pixels = slides + "/CMU-1-Small-Region.svs"
			}
			readIndependently(t, original, filepath.Join(out, stated.Path), stated, pixels)
		}
	}
}

func TestSlideCommands(t *testing.T) {
	dir := t.TempDir()
	original, bundle := writeTissue(t, dir, 700, 300), dir+"/s.wslide"
	run := func(status int, args ...string) (*process, string) {
		t.Helper()
		p := start(t, append([]string{"slide"}, args...)...)
		return p, p.exits(status)
	}
	for _, floor := range []string{"0", "38 dB"} {
		encoded, said := run(0, "encode", original, "-o", bundle, "--tile", "64", "--subsamp", "4:2:0", "--min-psnr", floor, "--overwrite",
			"--profile", "--report", dir+"/report.html", "--manifest", dir+"/manifest.json")
		stated := encoded.await("slide", nil)
		if !stated.Lossy || !strings.Contains(said, "keep the original") || floor != "0" && stated.Quality.Worst < 38 {
			t.Errorf("%+v:\n%s", stated, said)
		}
		if info, _ := run(0, "info", bundle); info.await("slide", nil).Quality != stated.Quality {
			t.Errorf("info states another quality than %+v", stated.Quality)
		}
		for _, format := range []string{"tiff", "DICOM"} {
			run(0, "decode", bundle, "-o", dir+"/"+format, "--format", format, "--overwrite")
			readIndependently(t, original, dir+"/"+format, stated)
		}
	}
	for _, c := range []struct {
		status int
		reason string
		args   []string
	}{
		{1, "--overwrite", []string{"encode", original, "-o", bundle}},
		{1, "is the input", []string{"encode", original, "-o", original, "--overwrite"}},
		{1, "0 DICOM slide series", []string{"encode", dir, "-o", dir + "/new"}},
		{1, "not a slide bundle", []string{"decode", original, "-o", dir + "/new"}},
		{1, "not empty", []string{"decode", bundle, "-o", dir + "/DICOM", "--format", "dicom"}},
		{2, "--out", []string{"encode", original}},
		{2, "multiple of 16", []string{"encode", original, "-o", dir + "/new", "--tile", "100"}},
		{2, "l0q must be from 1 to 100", []string{"encode", original, "-o", dir + "/new", "--l0q", "0"}},
		{2, "tiff or dicom", []string{"decode", bundle, "-o", dir + "/new", "--format", "png"}},
	} {
		if _, said := run(c.status, c.args...); !strings.Contains(said, c.reason) {
			t.Errorf("%v said %q, want %q", c.args, said, c.reason)
		}
	}
	if names, _ := fs.Glob(os.DirFS(dir), "*"); strings.Join(names, " ") != "DICOM manifest.json report.html s.wslide tiff timing_report.json tissue.png" {
		t.Errorf("the folder holds %q", names)
	}
	if said := start(t, "send", original, "--l0q", "40").exits(2); !strings.Contains(said, "--slide") {
		t.Errorf("a slide's flag without --slide: %s", said)
	}
}

func TestAnotherDecoderReadsBundlesAsTheyAreSpecified(t *testing.T) {
	dir := t.TempDir()
	original, bundle, rebuilt := writeTissue(t, dir, 300, 140), dir+"/s.wslide", dir+"/s.tiff"
	// With a floor the tiles are delivered as RGB, which quality 100 changes by rounding alone.
	for _, flags := range []string{"--min-psnr 1 --l2resq 0", "--min-psnr 40 --subsamp 420 --sharpen 0.7", "--min-psnr 50 --optl2"} {
		start(t, append([]string{"slide", "encode", original, "-o", bundle, "--tile", "64", "--bundle-version", "1", "--overwrite"}, strings.Fields(flags)...)...).exits(0)
		start(t, "slide", "decode", bundle, "-o", rebuilt, "--out-quality", "100", "--overwrite").exits(0)
		var worst int
		if slideCheck(t, "bundle.py", []string{bundle, rebuilt}, &worst); worst > 2 {
			t.Errorf("with %s, a sample differs by %d", flags, worst)
		}
	}
}

func TestSlideResumesAfterBothEndsAreKilled(t *testing.T) { testSlideResumes(t, startPair) }

func TestSlideThatTheReleaseBeganResumes(t *testing.T) {
	old := release(t)
	testSlideResumes(t, func(t testing.TB, sendArgs []string, receiveArgs ...string) (sender, receiver *process) {
		return startMixedPair(t, old, old, sendArgs, receiveArgs...)
	})
}

func testSlideResumes(t *testing.T, begin func(testing.TB, []string, ...string) (sender, receiver *process)) {
	original, out := writeTissue(t, t.TempDir(), 2048, 2048), t.TempDir()
	args := []string{"--slide", "--tile", "64", "--l0q", "97", original}
	sender, receiver := begin(t, append(args, "--limit", "700k", "--lanes", "1", "--transport", "tcp"), "--out", out)
	receiver.await("progress", func(e event) bool { return e.Bytes >= mebibyte })
	sender.kill()
	receiver.kill()

	sender, receiver = startPair(t, args, "--out", out)
	if sent, received := sender.succeeds(), receiver.succeeds(); sent.ReusedBytes < mebibyte/2 || sent.ReusedBytes != received.ReusedBytes {
		t.Errorf("the ends reused %d and %d bytes", sent.ReusedBytes, received.ReusedBytes)
	}
	if names, _ := fs.Glob(os.DirFS(out), "*"); !slices.Equal(names, []string{"tissue.warp.tiff"}) {
		t.Errorf("the destination holds %q", names)
	}
	readIndependently(t, original, out+"/tissue.warp.tiff", sender.await("slide", nil))
}

func TestALabelIsHeldBackUnderAnotherName(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Rename(writeTissue(t, dir, 64, 64), dir+"/case-label.png"))
	out, sender, _ := sendSlides(t, 3, []string{"--deidentify", "--as", "case.png", dir + "/case-label.png"})
	sender.says(3, "by its name it is a label")
	checkEmpty(t, out)
}
