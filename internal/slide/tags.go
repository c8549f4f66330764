package slide

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/warp/warp/internal/slide/dicom"
	"github.com/warp/warp/internal/slide/raster"
)

const maxTableSize = 16 << 20

// Tags are the identifiers for DICOM output, a row a slide. A nil Tags changes no slide.
type Tags struct {
	rows map[string][]*dicom.Row // by the last part of the slide's name, as tagKey gives it

	mu      sync.Mutex
	ignored []string              // columns, until the user has been told
	taken   map[*dicom.Row]string // by the slide at that path
}

// ReadTags reads a table, or returns nil if the path is empty.
func ReadTags(file string) (*Tags, error) {
	if file == "" {
		return nil, nil
	}
	table, err := readTable(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the DICOM tags in %q: %w", file, err)
	}
	t := &Tags{rows: map[string][]*dicom.Row{}, ignored: table.Ignored, taken: map[*dicom.Row]string{}}
	for i := range table.Rows {
		name := path.Base(tagKey(table.Rows[i].Slide))
		t.rows[name] = append(t.rows[name], &table.Rows[i])
	}
	return t, nil
}

func readTable(path string) (*dicom.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxTableSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxTableSize {
		return nil, fmt.Errorf("it takes more than %d bytes", maxTableSize)
	}
	return dicom.ParseTable(data)
}

// tagKey is a path with slashes, in lower case, and without an image's or a bundle's extension.
func tagKey(name string) string {
	name = path.Clean("/" + strings.ToLower(norm.NFC.String(strings.ReplaceAll(name, `\`, "/"))))
	return Stem(strings.TrimSuffix(name, ".wslide"))
}

// Stem drops an image's extension. Any other stays, since DICOM files are often named by UID.
func Stem(name string) string {
	known := []string{".svs", ".tif", ".tiff", ".btf", ".dcm", ".dicom", ".png", ".jpg", ".jpeg"}
	if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" && slices.Contains(known, strings.ToLower(path.Ext(name))) {
		return stem
	}
	return name
}

// find returns the row for the slide at a path, or nil. One of the two paths must end with the
// other, and the row that says most wins. It never guesses between patients.
func (t *Tags) find(slide string) (found *dicom.Row, err error) {
	key, best := tagKey(slide), 0
	for _, row := range t.rows[path.Base(key)] {
		name := tagKey(row.Slide)
		switch common := min(len(name), len(key)); {
		case name[len(name)-common:] != key[len(key)-common:], common < best:
		case common > best:
			found, best, err = row, common, nil
		case !row.Same(found):
			err = fmt.Errorf("lines %d and %d of the DICOM tags both name it, and differ", found.Line, row.Line)
		}
	}
	return found, err
}

// apply sets the identifiers of the slide at a path. A DICOM series may be named by its folder.
func (t *Tags) apply(m *raster.Metadata, slide string, isDICOM bool, notify func(string)) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ignored != nil {
		notify(fmt.Sprintf("the columns %q of the DICOM tags stand for none that warp sets, and are ignored", t.ignored))
		t.ignored = nil
	}
	row, err := t.find(slide)
	if row == nil && isDICOM {
		row, err = t.find(path.Dir(slide))
	}
	if err != nil {
		return err
	} else if row == nil {
		notify(slide + " has no row in the DICOM tags, so it gets no identifiers from them")
		return nil
	}
	if other, ok := t.taken[row]; ok && other != slide {
		return fmt.Errorf("line %d of the DICOM tags names both it and %s: give their folders too", row.Line, other)
	}
	t.taken[row] = slide
	m.Attributes, err = row.Apply(m.Attributes)
	return err
}

// SetTags puts the identifiers of the slide at path into its bundle.
func (s *Source) SetTags(tags *Tags, path string, notify func(string)) error {
	s.novel = s.novel || tags != nil
	return tags.apply(&s.header.Metadata, path, s.IsDICOM(), notify)
}

// SetTags gives WriteDICOM the identifiers of the slide at path.
func (b *Bundle) SetTags(tags *Tags, path string, notify func(string)) error {
	return tags.apply(&b.reader.Metadata, path, b.IsDICOM(), notify)
}

// IsDICOM reports the source's format.
func (s *Source) IsDICOM() bool { return s.header.Source == "DICOM" }

// IsDICOM reports the format of the bundle's source.
func (b *Bundle) IsDICOM() bool { return b.reader.Source == "DICOM" }
