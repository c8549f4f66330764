package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// These tests send the slides that slidecheck/make.py writes, as a lab would, and read what
// arrives with other libraries.

// A view is what slidecheck/look.py sees in a folder, by path and property.
type view map[string]map[string]string

func lookAt(t *testing.T, folder string) (v view) {
	slideCheck(t, "look.py", []string{folder}, &v)
	return v
}

// has takes the names of properties and patterns for their whole values, in turn.
func (v view) has(t *testing.T, path string, want ...string) {
	t.Helper()
	if v[path] == nil || v[path]["error"] != "" {
		t.Errorf("%s does not open: %s", path, v[path]["error"])
		return
	}
	for pair := range slices.Chunk(want, 2) {
		if got := v[path][pair[0]]; !regexp.MustCompile("(?s)^(" + pair[1] + ")$").MatchString(got) {
			t.Errorf("%s has the %s %q, want %q", path, pair[0], got, pair[1])
		}
	}
}

func sendSlides(t *testing.T, status int, args []string, receiveArgs ...string) (out string, sender, receiver *process) {
	t.Helper()
	out = t.TempDir()
	sender, receiver = startPair(t, args, append(receiveArgs, "--out", out)...)
	sender.exits(status)
	receiver.exits(status)
	return out, sender, receiver
}

func keptBy(t *testing.T, p *process, path string) string {
	var stated struct{ Kept []string }
	must(t, json.Unmarshal(p.await("slide", func(e event) bool { return e.Path == path }).line, &stated))
	return strings.Join(stated.Kept, ", ")
}

// passesDciodvfy checks each DICOM file beneath the folders.
func passesDciodvfy(t *testing.T, folders ...string) {
	if _, err := exec.LookPath("dciodvfy"); err != nil && os.Getenv("CI") == "" {
		return
	}
	for _, folder := range folders {
		paths, _ := filepath.Glob(folder + "/*.dcm")
		if len(paths) == 0 {
			t.Errorf("%s holds no DICOM", folder)
		}
		for _, path := range paths {
			if said, _ := exec.Command("dciodvfy", path).CombinedOutput(); bytes.Contains(said, []byte("Error")) || !bytes.Contains(said, []byte("VLWholeSlide")) {
				t.Errorf("dciodvfy %s:\n%s", path, said)
			}
		}
	}
}

func TestALabsSlides(t *testing.T) {
	in := t.TempDir()
	slideCheck(t, "make.py", []string{in}, new(any))
	originals := lookAt(t, in)
	for name, test := range map[string]func(*testing.T, string, view){
		"what coding would harm travels unchanged": testHarmlessCoding,
		"metadata reaches TIFF":                    testMetadataInTIFF,
		"metadata reaches DICOM":                   testMetadataInDICOM,
		"a partial copy says so":                   testPartialCopy,
		"de-identified and coded":                  testDeidentifiedAndCoded,
		"de-identified with the same tiles":        testDeidentifiedAlone,
		"de-identified through ssh":                testDeidentifiedBySSH,
		"a table gives identifiers":                testTags,
	} {
		t.Run(name, func(t *testing.T) { test(t, in, originals) })
	}
}

func testHarmlessCoding(t *testing.T, in string, _ view) {
	out, sender, receiver := sendSlides(t, 0, []string{"--slide", in + "/unchanged", in + "/coded/screen.png", in + "/coded/aperio.svs"})
	testtree.Same(t, in+"/unchanged", out+"/unchanged")
	for path, reason := range map[string]string{
		"two-scenes.ome.tif": "second region", "second-page.tif": "second region", "second-subifd.tif": "second region", "regions/0.dcm": "second region",
		"mirax/s.mrxs": "several files", "mirax/s/Data0000.dat": "several files", "hamamatsu/part.jpg": "several files",
		"deepzoom/s_files/9/0_0.jpeg": "several files", "mask.png": "class mask", "jpeg2000.svs": "JPEG 2000",
	} {
		for _, end := range []*process{sender, receiver} {
			if !regexp.MustCompile(`(?m)^not coded +[0-9.]+ kB +unchanged/` + path + `: .*` + reason).MatchString(end.exits(0)) {
				t.Errorf("no closing line says that %s has the problem %q:\n%s", path, reason, end.exits(0))
			}
		}
	}
	if said := sender.exits(0); !regexp.MustCompile(`(?m)^coded +[0-9.]+ kB as [0-9.]+ kB +[0-9.]+ dB +screen.warp.tiff, from PNG$`).MatchString(said) {
		t.Errorf("no closing line lists the plain image:\n%s", said)
	}

	out, sender, _ = sendSlides(t, 0, []string{"--slide", "--slide-exclude", "*.png", "--slide-exclude", "series/", in + "/coded/screen.png", in + "/coded/series"})
	testtree.Same(t, in+"/coded/screen.png", out+"/screen.png")
	testtree.Same(t, in+"/coded/series", out+"/series")
	if spared := sender.all("uncoded"); len(spared) != 2 || !strings.Contains(spared[0].Reason, "--slide-exclude") {
		t.Errorf("the events say %+v", spared)
	}

	out, _, _ = sendSlides(t, 0, []string{"--slide", "--slide-exclude", in + "/coded/screen.png", "--as", "renamed.png", in + "/coded/screen.png"})
	testtree.Same(t, in+"/coded/screen.png", out+"/renamed.png")
}

func testMetadataInTIFF(t *testing.T, in string, originals view) {
	out, sender, _ := sendSlides(t, 0, []string{"--slide", in + "/coded"})
	seen := lookAt(t, out+"/coded")
	const pyramid, history = "Baseline 3, Thumbnail 1", "WARP_PYRAMID [0-9.]+, ISO_10918_1 [0-9.]+"
	seen.has(t, "aperio.warp.tiff", "series", pyramid+", Label 1, Macro 1", "associated", "label macro thumbnail", "svs.MPP", "0.499",
		"openslide.mpp-x", "0.499", "openslide.objective-power", "40", "svs.Left", "25.5", "svs.LossyHistory", "ISO_10918_1 [0-9.]+, "+history)
	seen.has(t, "large-thumbnail.warp.tiff", "openslide.mpp-x", "", "openslide.objective-power", "20")
	seen.has(t, "thumbnail-first.warp.tiff", "series", pyramid, "size", "512x384")
	seen.has(t, "philips.warp.tiff", "openslide.mpp-x", "0.25", "openslide.objective-power", "40", "associated", "label macro thumbnail", "aperio.Barcode", "PLANTED")
	seen.has(t, "ome.warp.tiff", "openslide.mpp-x", "0.25", "associated", "label thumbnail")
	seen.has(t, "screen.warp.tiff", "openslide.mpp-x", "", "svs.LossyHistory", history, "red", regexp.QuoteMeta(originals["coded/screen.png"]["red"]))
	seen.has(t, "series/0.warp.tiff", "resolution", "0.25 0.5", "openslide.mpp-x", "", "openslide.objective-power", "40", "svs.Top", "20", "svs.Left", "36",
		"svs.LossyHistory", "ISO_15444_1 12.5, ISO_10918_1 5, "+history)
	for orientation := 2; orientation <= 8; orientation++ {
		name := "photo" + strconv.Itoa(orientation)
		was, is := originals["coded/"+name+".jpg"], seen[name+".warp.tiff"]
		if was["size"] != is["size"] || !slices.EqualFunc(strings.Fields(was["sketch"]), strings.Fields(is["sketch"]), nearly) {
			t.Errorf("%s is %s with the sketch %s, but should be %s with %s", name, is["size"], is["sketch"], was["size"], was["sketch"])
		}
	}
	for path, want := range map[string]string{
		"series/0.warp.tiff": "ICC profile, label, pixel spacing, objective power, position, lossy history, barcode",
		"philips.warp.tiff":  "label, overview, pixel spacing, objective power, lossy history, barcode",
		"screen.warp.tiff":   "ICC profile",
	} {
		if kept := keptBy(t, sender, "coded/"+path); kept != want {
			t.Errorf("%s is said to keep %q, want %q", path, kept, want)
		}
	}
}

func nearly(a, b string) bool {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return math.Abs(x-y) <= 2
}

func testMetadataInDICOM(t *testing.T, in string, _ view) {
	args := []string{"--slide"}
	for _, name := range []string{"aperio.svs", "philips.tiff", "ome.tif", "series", "implicit"} {
		args = append(args, in+"/coded/"+name)
	}
	out, sender, _ := sendSlides(t, 0, args, "--slide-format", "dicom")
	seen := lookAt(t, out)
	const x, y = "XOffsetInSlideCoordinateSystem", "YOffsetInSlideCoordinateSystem"
	seen.has(t, "aperio.warp/level-0.dcm", "openslide.objective-power", "40", "openslide.mpp-x", "0.499", x, "23.5", y, "50.5")
	seen.has(t, "philips.warp/level-0.dcm", "BarcodeValue", "PLANTED", "associated", "label macro", x, "0.096", y, "0.128")
	seen.has(t, "series/0.warp/level-0.dcm", "PixelSpacing", `\[0.0005, 0.00025]`, x, "20.0", y, "40.0",
		"LossyImageCompressionMethod", `\['ISO_15444_1', 'ISO_10918_1', 'WARP_PYRAMID', 'ISO_10918_1']`, "LossyImageCompressionRatio", `\[12.5, 5, [0-9.]+, [0-9.]+]`)
	seen.has(t, "implicit/0.warp/level-0.dcm", "UN", "0", "PatientID", "PLANTED", "size", "512x384")
	passesDciodvfy(t, out+"/aperio.warp", out+"/philips.warp", out+"/ome.warp", out+"/series/0.warp", out+"/implicit/0.warp")
	if kept := keptBy(t, sender, "aperio.warp"); strings.Contains(kept, "description") || strings.Contains(kept, "DICOM") {
		t.Errorf("an SVS as DICOM is said to keep %s", kept)
	}
}

func testPartialCopy(t *testing.T, in string, _ view) {
	out, _, _ := sendSlides(t, 0, []string{"--slide", "--tile", "64", "--max-parents", "1", in + "/coded/screen.png"})
	lookAt(t, out).has(t, "screen.warp.tiff", "openslide.comment", ".*PARTIAL.*")
	out, _, _ = sendSlides(t, 0, []string{"--slide", "--tile", "64", "--max-parents", "1", in + "/coded/screen.png"}, "--slide-format", "dicom")
	lookAt(t, out).has(t, "screen.warp/level-0.dcm", "DerivationDescription", ".*PARTIAL.*")
}

// holdsNoIdentifier looks for what make.py plants: as text, UTF-16 and base64, and as a UID and dates.
func holdsNoIdentifier(t *testing.T, folder string) {
	planted := []string{"PLANTED", "P\x00L\x00A\x00N", base64.StdEncoding.EncodeToString([]byte("PLANTE")), "498.424242", "19420424", "04/24/42", "20420424"}
	must(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		for _, identifier := range planted {
			if bytes.Contains(content, []byte(identifier)) {
				t.Errorf("%s holds %q", path, identifier)
			}
		}
		return err
	}))
}

func testDeidentifiedAndCoded(t *testing.T, in string, originals view) {
	out, sender, _ := sendSlides(t, 0, []string{"--slide", "--deidentify", in + "/coded"}, "--slide-format", "same")
	holdsNoIdentifier(t, out)
	seen := lookAt(t, out+"/coded")
	seen.has(t, "aperio.warp.tiff", "associated", "thumbnail", "openslide.mpp-x", "0.499", "red", regexp.QuoteMeta(originals["coded/aperio.svs"]["red"]))
	seen.has(t, "philips.warp.tiff", "associated", "thumbnail")
	seen.has(t, "series/0.warp/level-1.dcm", "associated", "", "PatientIdentityRemoved", "YES", "openslide.objective-power", "40",
		"StudyInstanceUID", seen["implicit/0.warp/level-0.dcm"]["StudyInstanceUID"])
	passesDciodvfy(t, out+"/coded/series/0.warp")
	if kept := keptBy(t, sender, "coded/aperio.warp.tiff"); kept != "ICC profile, pixel spacing, objective power, position, lossy history" {
		t.Errorf("it is said to keep %s", kept)
	}
	out, _, _ = sendSlides(t, 0, []string{"--slide", "--deidentify", in + "/coded/aperio.svs", in + "/coded/series", in + "/unchanged/jpeg2000.svs"}, "--slide-format", "bundle")
	holdsNoIdentifier(t, out)
}

func testDeidentifiedAlone(t *testing.T, in string, originals view) {
	out, sender, _ := sendSlides(t, 3, []string{"--deidentify", in + "/coded", in + "/unchanged"})
	holdsNoIdentifier(t, out)
	seen := lookAt(t, out)
	var skipped []string
	for _, file := range sender.all("file") {
		if file.Status == "skipped" && strings.Contains(file.Reason, "cannot be de-identified") {
			skipped = append(skipped, strings.TrimPrefix(file.Path, "unchanged/"))
		}
	}
	const unclean = "deepzoom/s.dzi deepzoom/s_files/9/0_0.jpeg hamamatsu/part.jpg hamamatsu/s.vms mirax/s.mrxs mirax/s/Data0000.dat mirax/s/Slidedat.ini second-page.tif second-subifd.tif"
	if slices.Sort(skipped); strings.Join(skipped, " ") != unclean {
		t.Errorf("these were named as not sent: %q", skipped)
	}
	for path, was := range originals {
		is, gone := seen[path], path == "coded/series/label.dcm" || slices.Contains(skipped, strings.TrimPrefix(path, "unchanged/"))
		if gone != (is == nil) {
			t.Errorf("%s: it should be left out: %v", path, gone)
		}
		for _, same := range []string{"pixels", "red", "openslide.mpp-x", "openslide.level-count", "openslide.objective-power"} {
			if !gone && was[same] != "" && was[same] != is[same] {
				t.Errorf("%s had the %s %s, and has %q: %s", path, same, was[same], is[same], is["error"])
			}
		}
	}
	seen.has(t, "coded/aperio.svs", "series", "Baseline 2, Thumbnail 1")
	seen.has(t, "coded/philips.tiff", "associated", "", "openslide.vendor", "philips")
	seen.has(t, "coded/series/1.dcm", "associated", "", "SeriesInstanceUID", seen["coded/series/0.dcm"]["SeriesInstanceUID"])
	if one, two := seen["coded/ome.tif"]["series"], seen["unchanged/two-scenes.ome.tif"]["series"]; strings.Count(one, " 2") != 1 || strings.Count(two, " 2") != 2 {
		t.Errorf("the OME files have the series %q and %q", one, two)
	}
	passesDciodvfy(t, out+"/coded/series")

	sender, receiver := startPair(t, []string{"--deidentify", in + "/coded"}, "--out", out)
	if receiver.succeeds(); sender.succeeds().ReusedBytes != sender.succeeds().Bytes {
		t.Errorf("a second run made other bytes: %+v", sender.succeeds())
	}
}

func testDeidentifiedBySSH(t *testing.T, in string, _ view) {
	l, pushed, pulled := newLANLogin(t), tempDir(t), tempDir(t)
	run := func(args ...string) string {
		args = append(args, "--slide", "--deidentify", "--slide-exclude", "*.png", "--slide-format", "same", "--ssh", "ssh -F '"+l.dir+"/config'", "--remote-warp", warp)
		return launch(t, l.near.inside(command(args...))).exits(0)
	}
	for out, said := range map[string]string{
		pushed: run("send", in+"/coded/series", in+"/coded/screen.png", "--to", "box:"+pushed),
		pulled: run("receive", "--from", "box:"+in+"/coded/series", "--from", "box:"+in+"/coded/screen.png", "--out", pulled),
	} {
		holdsNoIdentifier(t, out)
		for _, name := range []string{"screen.png", "series/0.warp/level-0.dcm"} {
			if _, err := os.Stat(filepath.Join(out, name)); err != nil || !strings.Contains(said, "not coded") {
				t.Errorf("%v:\n%s", err, said)
			}
		}
	}
}

func testTags(t *testing.T, in string, _ view) {
	table := testtree.Write(t, t.TempDir(), "tags.csv", []byte("\ufeffCases;;;;\r\nSlide;Patient ID;Patient Name;Accession Number;Container ID\r\n"+
		"APERIO.svs;007;\"Núñez, Ana\";S26-1;S26-1-A\r\n;;;;\r\nphilips;007;Núñez^Ana;S26-1;S26-1-B\r\nseries ;008;Łoś;S26-2;S26-2-A\r\n"))
	slides := []string{"--slide", in + "/coded/aperio.svs", in + "/coded/philips.tiff", in + "/coded/series", in + "/coded/ome.tif"}
	atReceiver, _, receiver := sendSlides(t, 0, slides, "--slide-format", "dicom", "--dicom-tags", table)
	atSender, _, _ := sendSlides(t, 0, append(slides, "--deidentify", "--dicom-tags", table), "--slide-format", "dicom")
	for _, out := range []string{atSender, atReceiver} {
		seen := lookAt(t, out)
		seen.has(t, "aperio.warp/level-0.dcm", "PatientID", "007", "PatientName", `Núñez\^Ana`, "AccessionNumber", "S26-1", "ContainerIdentifier", "S26-1-A",
			"StudyInstanceUID", seen["philips.warp/level-0.dcm"]["StudyInstanceUID"])
		seen.has(t, "series/0.warp/level-2.dcm", "PatientID", "008", "PatientName", "Łoś", "InstitutionName", "PLANTED Hôpital|")
		seen.has(t, "ome.warp/level-0.dcm", "PatientID", "")
		passesDciodvfy(t, out+"/aperio.warp", out+"/series/0.warp")
	}
	if said := receiver.exits(0); !strings.Contains(said, "ome.tif has no row") {
		t.Errorf("nothing names the slide without a row:\n%s", said)
	}
	if said := start(t, "receive", "--dicom-tags", table).exits(2); !strings.Contains(said, "--slide-format") {
		t.Errorf("tags for TIFF: %s", said)
	}
}
