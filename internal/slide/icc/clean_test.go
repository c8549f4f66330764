package icc

import (
	"bytes"
	"testing"
)

// FuzzClean holds that a cleaned profile is sound enough to be cleaned again, to the same bytes.
func FuzzClean(f *testing.F) {
	profile := make([]byte, headerSize)
	copy(profile[36:], "acsp")
	profile = append(profile, "\x00\x00\x00\x02rTRC\x00\x00\x00\x9c\x00\x00\x00\x05dmdd\x00\x00\x00\xa1\x00\x00\x00\x04curveJANE"...)
	if clean := Clean(profile); !bytes.Contains(clean, []byte("curve")) || bytes.Contains(clean, []byte("JANE")) {
		f.Errorf("got %q", clean)
	}
	f.Add(profile)
	f.Fuzz(func(t *testing.T, profile []byte) {
		if clean := Clean(profile); !bytes.Equal(Clean(clean), clean) {
			t.Errorf("%q changes again", clean)
		}
	})
}
