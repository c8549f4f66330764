package slide

import (
	"bytes"
	"strings"
	"testing"

	"github.com/warp/warp/internal/slide/raster"
)

func TestARowGoesToOneSlideOnly(t *testing.T) {
	table := "Slide,PatientID\nscan,P1\nb/scan.svs,P2\nD:\\Scans\\c\\Other.SVS,P3\ntwice,P4\nTwice.svs,P5\n"
	tags := must(ReadTags(newFile(t, []byte(table)).Name()))
	for _, c := range [][2]string{
		{"a/scan.svs", "P1"}, {"a/scan.svs", "P1"}, {"top/b/scan.tif", "P2"}, {"c/other.svs", "P3"},
		{"d/other.svs", "has no row"}, {"rescan.svs", "has no row"}, {"e/scan.svs", "names both"}, {"twice.svs", "lines 5 and 6"},
	} {
		var m raster.Metadata
		var said bytes.Buffer
		if err := tags.apply(&m, c[0], false, func(notice string) { said.WriteString(notice) }); err != nil {
			said.WriteString(err.Error())
		}
		if got := said.String() + string(m.Attributes); !strings.Contains(got, c[1]) || said.Len() > 0 && m.Attributes != nil {
			t.Errorf("%s gets %q, want %q", c[0], got, c[1])
		}
	}
}
