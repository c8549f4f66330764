package protocol

// Limits on a slide.
const (
	MaxFamilies   = 1 << 19
	MaxSlideFiles = 32 // that one is rebuilt as
)

// IsSlide reports whether the entry is a slide's bundle. Its Name is then that of the source,
// from which the receiver makes the name of what it delivers.
func (m *Offer) IsSlide() bool { return m.Slide != Hash{} }

// Rebuilt says what became of a slide, before the Result that says that it arrived.
type Rebuilt struct {
	Entry  uint64
	Name   string // of the file or directory
	Info   string // JSON: the slide's size, settings and quality
	Reused int64  // bytes of the bundle that the receiver already had
	Files  []Delivered
}

// Delivered is one file of a rebuilt slide.
type Delivered struct {
	Name   string // in the slide's directory, or empty if the slide is this one file
	Size   int64
	Hash   Hash
	Status Status
}

func (m *Rebuilt) fields(w *wire) {
	w.uint64(&m.Entry)
	w.name(&m.Name)
	w.text("slide information", &m.Info, MaxTextSize)
	number(w, "size", &m.Reused, MaxFileSize)
	list(w, "file", &m.Files, MaxSlideFiles, func(f *Delivered) {
		if w.text("name", &f.Name, MaxNameSize); f.Name != "" && !PlainName(f.Name) {
			w.fail("%q is not a plain name", f.Name)
		}
		number(w, "size", &f.Size, MaxFileSize)
		w.hash(&f.Hash)
		number(w, "status", &f.Status, Unchanged)
	})
}

// Uncoded names an image that the sender was asked to code as a slide, and offers as it is.
type Uncoded struct {
	Path   string
	Size   int64 // of all its files
	Reason string
}

func (m *Uncoded) fields(w *wire) {
	w.text("path", &m.Path, MaxTextSize)
	number(w, "size", &m.Size, MaxFileSize)
	w.text("reason", &m.Reason, MaxTextSize)
}
