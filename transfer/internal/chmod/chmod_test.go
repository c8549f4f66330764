package chmod

import "testing"

func TestChanges(t *testing.T) {
	for _, test := range []struct {
		text            string
		from, file, dir uint32
	}{
		{"", 0o640, 0o640, 0o640},
		{"D755, f0644\r", 0o1700, 0o644, 0o755},
		{"GO-W", 0o666, 0o644, 0o644},
		{"u=rwX,go=rX", 0o600, 0o644, 0o755},
		{"u=rwX,go=rX", 0o700, 0o755, 0o755},
		{"g+w-r,o=,D+t", 0o644, 0o620, 0o1620},
		{"o-X,g-s", 0o755, 0o754, 0o754},
	} {
		changes, err := Parse(test.text)
		if file, dir := changes.Apply(test.from, false), changes.Apply(test.from, true); err != nil || file != test.file || dir != test.dir {
			t.Errorf("%q makes %o into %o and %o, %v", test.text, test.from, file, dir, err)
		}
	}
	for _, text := range []string{"D", "rw", "64", "648", "2775", "g+s", "u+q"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("D1755,Fu=rwX+t,go-w", uint32(0o644))
	f.Fuzz(func(t *testing.T, text string, mode uint32) {
		if changes, _ := Parse(text); changes.Apply(mode&0o1777, true) > 0o1777 {
			t.Fatal("a bit that cannot travel is set")
		}
	})
}
