package slide

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/bundle"
)

// The files in testdata are bundles of each version, of generated tissue. They are never made anew:
// a later warp must rebuild the same pixels from them.
var goldenBundles = []struct {
	name     string
	families int
	psnr     float64
	pixels   string // BLAKE3 of the rebuilt slide at full resolution
}{
	{"v1-plain", 9, 31.818, "d6a1a9f2f8cd6255b7437aa0ada1cee8c5d7a191e129b6154e96f1283613bb96"},
	{"v1-lifted", 2, 43.147, "ec1a93d94886baa742b93491708d157c78c51a6ddfe01ac18e26980306979f50"},
	{"v2-plain", 9, 33.410, "0a7f8782844345910d165e90f6abedc95dc4e961fd375afd6744c4d83d730f0e"},
	{"v2-floor", 2, 43.420, "ba19dd533efa7811d0fe9bbebc1ae0c9cc0db555e37fd39dd87d379097bb4366"},
}

func testGoldenBundles(t *testing.T, options Options) {
	for _, golden := range goldenBundles {
		file, info := rebuild(t, newFile(t, must(os.ReadFile("testdata/"+golden.name+".wslide"))), options)
		hasher := blake3.New()
		eachTile(open(t, file.Name(), nil), func(_, _ int, m planar.Image) { must(hasher.Write(m.RGBA().Pix)) })
		pixels := hex.EncodeToString(hasher.Sum(nil))
		if pixels != golden.pixels || info.Families != golden.families || math.Abs(info.Quality.PSNR-golden.psnr) > 0.001 {
			t.Errorf("%s has %d families at %.3f dB, and the pixels %s", golden.name, info.Families, info.Quality.PSNR, pixels)
		}
	}
}

func TestGoldenBundlesRebuildOnTheCPU(t *testing.T) { testGoldenBundles(t, onCPU) }

func TestGoldenBundlesRebuildOnTheGPU(t *testing.T) {
	requireGPU(t)
	testGoldenBundles(t, Options{Engine: accel.Options{Mode: accel.GPU}})
}

func TestALaterVersionOrFeatureAsksForANewerWarp(t *testing.T) {
	for _, at := range []int{8, 12} {
		data := must(os.ReadFile("testdata/v1-plain.wslide"))
		data[at] += 2
		if _, err := OpenBundle(newFile(t, data)); err == nil || !strings.Contains(err.Error(), "newer warp") {
			t.Errorf("with byte %d raised: %v", at, err)
		}
	}
}

func testForgedCoefficients(t *testing.T, options Options) {
	reader, buffer := must(bundle.Open(inMemoryFile(contentOf(smallBundle(t, variants["defaults"]))))), new(bundle.Buffer)
	must(reader.Family(0, buffer))
	buffer.Content[len(buffer.Content)-1] ^= 0x10
	file := newFile(t, forge(2, must(json.Marshal(reader.Header)), nil, nil, nil, nil, nil, buffer.Content))
	must(0, Seal(t.Context(), file))
	forged := must(OpenBundle(file))
	_, verifying := forged.Verify(t.Context())
	_, rebuilding := forged.WriteTIFF(t.Context(), newFile(t, nil), options)
	if !errors.Is(verifying, bundle.ErrDamaged) || !errors.Is(rebuilding, bundle.ErrDamaged) {
		t.Errorf("got %v and %v", verifying, rebuilding)
	}
}

func TestForgedCoefficientsAreRefusedOnTheCPU(t *testing.T) { testForgedCoefficients(t, onCPU) }

func TestForgedCoefficientsAreRefusedOnTheGPU(t *testing.T) {
	requireGPU(t)
	testForgedCoefficients(t, Options{Engine: accel.Options{Mode: accel.GPU}})
}
