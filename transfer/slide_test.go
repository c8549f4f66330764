package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func tissuePNG(width, height int) []byte {
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, sample.Tissue(width, height, 1).RGBA())
	return file.Bytes()
}

// largeTissue makes a bundle of two frames with the settings of newSlideTrial.
var largeTissue = sync.OnceValue(func() []byte { return tissuePNG(2048, 1536) })

type slideTrial struct {
	*trial
	notices []string
	slides  [2][]Slide // as the sender and the receiver state them
}

func newSlideTrial(t *testing.T) *slideTrial {
	x, settings := &slideTrial{trial: newTrial(t)}, slide.DefaultSettings()
	settings.Tile, settings.L0Quality = 32, 100
	x.send.Slide, x.send.Codec = &settings, "none"
	x.send.Notice = func(message string) { x.notices = append(x.notices, message) }
	x.send.SlideArrived = func(s Slide) { x.slides[0] = append(x.slides[0], s) }
	x.receive.SlideArrived = func(s Slide) { x.slides[1] = append(x.slides[1], s) }
	return x
}

// arrives checks that out holds just what both ends say arrived, and returns the lossy files.
func (x *slideTrial) arrives(t *testing.T, out string, paths ...string) (lossy []string, received result) {
	t.Helper()
	sent, received := x.run(t, out, paths...)
	must(t, errors.Join(sent.err, received.err))
	if !maps.Equal(sent.files, received.files) || len(x.slides[0]) != len(x.slides[1]) {
		t.Errorf("the sender says %v, and the receiver %v", sent.files, received.files)
	}
	for path := range testtree.Describe(t, out) {
		content, err := os.ReadFile(out + path)
		if file := received.files[strings.TrimPrefix(path, "/")]; err == nil && (file.BLAKE3 != blake3.Sum256(content) || file.Size != int64(len(content))) {
			t.Errorf("%s is there, but is reported as %+v", path, file)
		} else if file.Lossy {
			lossy = append(lossy, file.Path)
		}
	}
	slices.Sort(lossy)
	return lossy, received
}

func TestSlidesArriveUnderOtherNamesAndTheRestAsUsual(t *testing.T) {
	in, small := t.TempDir(), tissuePNG(100, 90)
	for name, content := range map[string][]byte{
		"a.png": small, "a.tif": small, "cut.png": small[:999], "deep/b.PNG": small, "notes": []byte("text"), "c.png": small, "c.wslide": nil,
	} {
		testtree.Write(t, in, "d/"+name, content)
	}
	must(t, os.Link(in+"/d/notes", in+"/d/notes too"))
	for format, want := range map[string]string{
		"":       "d/a.warp.tiff d/deep/b.warp.tiff",
		"Bundle": "d/a.wslide d/deep/b.wslide",
		"dicom":  "d/a.warp/level-0.dcm d/a.warp/level-1.dcm d/a.warp/level-2.dcm d/deep/b.warp/level-0.dcm d/deep/b.warp/level-1.dcm d/deep/b.warp/level-2.dcm",
	} {
		out := t.TempDir()
		for _, status := range []string{"transferred", "unchanged"} {
			x := newSlideTrial(t)
			x.receive.SlideFormat = format + " "
			lossy, received := x.arrives(t, out, in+"/d")
			if strings.Join(lossy, " ") != want || len(received.files) != len(lossy)+6 || received.files[lossy[0]].Status != status {
				t.Errorf("as %q: %v", format, received.files)
			}
			if len(x.notices) != 3 || len(x.slides[0]) != 2 || x.slides[0][0].Quality.PSNR < 30 {
				t.Errorf("as %q, the sender stated %q and %+v", format, x.notices, x.slides[0])
			}
		}
	}
}

// whenReceived calls do once, when the receiver has written some bytes.
func (x *slideTrial) whenReceived(bytes int64, do func()) {
	do = sync.OnceFunc(do)
	x.receive.Progress = func(p Progress) {
		if p.Bytes >= bytes {
			do()
		}
	}
}

func TestSlideResumesByFamily(t *testing.T) {
	path, out := testtree.Write(t, t.TempDir(), "s.png", largeTissue()), t.TempDir()
	x, written := newSlideTrial(t), make(chan struct{})
	x.send.Lanes, x.send.Transport, x.receive.Transport = 1, "tcp", "tcp"
	x.whenReceived(mebibyte, func() { close(written) })
	x.tamper = after(3*mebibyte/2, func(*pipe, []byte) {
		<-written
		x.cut()
	})
	_, resumed := x.arrives(t, out, path)
	if resumed.ReusedBytes < mebibyte/2 || resumed.ReusedBytes > mebibyte {
		t.Errorf("%d bytes were reused after one frame", resumed.ReusedBytes)
	}

	most := x.slides[1][0].BundleBytes * 99 / 100 // the index does not travel
	x = newSlideTrial(t)
	x.whenReceived(most, x.cut) // while it rebuilds
	if _, again := x.arrives(t, out, path); again.files["s.warp.tiff"].Status != "unchanged" || len(again.files) != 1 {
		t.Errorf("a transfer that was coded in one go gives another slide: %v", again.files)
	}
}

func TestSlideConflictKeepsBothTheOldFileAndTheBundle(t *testing.T) {
	path, out := testtree.Write(t, t.TempDir(), "s.png", tissuePNG(200, 200)), t.TempDir()
	old := testtree.Write(t, out, "s.warp.tiff", []byte("precious"))
	conflict := func(x *slideTrial) {
		sent, _ := x.run(t, out, path)
		if kept, _ := os.ReadFile(old); !errors.Is(sent.err, ErrIncomplete) || string(kept) != "precious" || !strings.Contains(sent.files["s.png"].Reason, "s.warp.tiff") {
			t.Fatalf("%v, %v", sent.err, sent.files)
		}
	}
	for _, sameKey := range []bool{true, false} {
		must(t, os.WriteFile(old, []byte("precious"), 0o644))
		conflict(newSlideTrial(t))
		x := newSlideTrial(t)
		x.receive.Overwrite, x.send.Slide.Refine = true, !sameKey
		if _, received := x.arrives(t, out, path); (received.MovedBytes == 0) != sameKey || (received.ReusedBytes > 0) != sameKey {
			t.Errorf("with the same key %v: %+v", sameKey, received.Summary)
		}
	}
}

func TestSlideThatChangesNeverArrives(t *testing.T) {
	path, out := testtree.Write(t, t.TempDir(), "s.png", largeTissue()), t.TempDir()
	x := newSlideTrial(t)
	var once sync.Once
	x.send.Progress = func(Progress) {
		if state, _ := os.ReadDir(out); len(state) > 0 {
			once.Do(func() { _ = os.Chmod(path, 0o600) }) // only its change time shows it
		}
	}
	sent, received := x.run(t, out, path)
	if left, _ := os.ReadDir(out); !errors.Is(sent.err, ErrIncomplete) || !errors.Is(received.err, ErrIncomplete) || len(left) > 0 {
		t.Errorf("%v, %v, leaving %v", sent.err, received.err, left)
	}
}

func TestSlideWithDamageBeyondTheSampleArrivesUnchanged(t *testing.T) {
	first := t.TempDir()
	newSlideTrial(t).arrives(t, first, testtree.Write(t, t.TempDir(), "s.png", tissuePNG(1024, 1024)))
	content, err := os.ReadFile(first + "/s.warp.tiff")
	must(t, err)
	copy(content[bytes.Index(content, []byte{0xff, 0xda})+20:], []byte{0xff, 0xd9})

	x, out := newSlideTrial(t), t.TempDir()
	x.send.Slide.L0Quality = 30
	_, received := x.arrives(t, out, testtree.Write(t, t.TempDir(), "s.tiff", content))
	if received.files["s.tiff"].BLAKE3 != blake3.Sum256(content) || len(x.notices) != 1 || !strings.Contains(x.notices[0], "at pixel 0,0") {
		t.Errorf("%v, with the notices %q", received.files, x.notices)
	}
}

func TestSlideIsNotRebuiltFromAFalseBundle(t *testing.T) {
	attack(t, func(m *mock, _ string) {
		content := []byte("\x89WSLIDE\n\x01\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00")
		m.Send(directory(0, "top"))
		m.Send(&protocol.Offer{Kind: protocol.Stream, Depth: 1, Name: "s.svs", Mode: 0o644, Slide: protocol.Hash{1}})
		await[*protocol.Answer](m)
		m.Send(&protocol.End{Entry: 1, Size: int64(len(content)), Hash: blake3.Sum256(content)})
		m.write(m.seal(protocol.Piece{Entry: 1, Whole: true}, content))
		if result := await[*protocol.Result](m); result.Status != protocol.Skipped || !strings.Contains(result.Reason, "impossible size") {
			t.Errorf("got %+v", result)
		}
		m.Send(&protocol.Offer{Depth: 1, Name: "file", Slide: protocol.Hash{1}})
		if reason := m.refusal(); !strings.Contains(reason, "fields that its kind does not have") {
			t.Errorf("got %q", reason)
		}
	})
}

func TestSlideCannotGoToAStream(t *testing.T) {
	x := newSlideTrial(t)
	x.receive.Stream = new(bytes.Buffer)
	if _, received := x.run(t, "", testtree.Write(t, t.TempDir(), "s.png", tissuePNG(100, 90))); !strings.Contains(fmt.Sprint(received.err), "cannot be rebuilt on standard output") {
		t.Errorf("got %v", received.err)
	}
}
