package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/transfer"
)

// A slideBatch gathers a line for each slide and image of a transfer, to end with.
type slideBatch struct {
	lines []string
	count int
	shown map[string]bool // paths, since each of several receivers reports them again
}

const maxBatchLines = 100_000

// isNew reports whether a path comes for the first time.
func (b *slideBatch) isNew(path string) bool {
	if b.shown[path] {
		return false
	}
	if b.shown == nil {
		b.shown = map[string]bool{}
	}
	if len(b.shown) < maxBatchLines {
		b.shown[path] = true
	}
	return true
}

func (b *slideBatch) add(format string, args ...any) {
	if b.count++; b.count <= maxBatchLines {
		b.lines = append(b.lines, fmt.Sprintf(format, args...))
	}
}

type uncodedEvent struct {
	Event  string `json:"event"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	Reason string `json:"reason"`
}

// watchSlides sets the callbacks for slides, after Paired has been set.
func (o *output) watchSlides(options *transfer.Options) *slideBatch {
	b, paired := new(slideBatch), options.Paired
	options.Paired = func() {
		*b = slideBatch{} // each pass reports every slide again
		paired()
	}
	options.SlideArrived = func(s transfer.Slide) {
		if o.emit(slideEvent{"slide", s.Path, true, s.Peer, s.Info}); !b.isNew(s.Path) {
			return
		}
		o.printSlide(s.Path, s.Info)
		b.add("coded\t%s as %s\t%.1f dB\t%s, from %s",
			humanize.Bytes(uint64(s.SourceBytes)), humanize.Bytes(uint64(s.BundleBytes)), s.Quality.PSNR, printable(s.Path), printable(s.Source))
	}
	options.SlideUncoded = func(path string, size int64, reason string) {
		if o.emit(uncodedEvent{"uncoded", path, size, reason}); !b.isNew(path) {
			return
		}
		b.add("not coded\t%s\t\t%s: %s", humanize.Bytes(uint64(size)), printable(path), printable(reason))
	}
	return b
}

// print says nothing of a single slide, whose own summary is still in view.
func (b *slideBatch) print(o *output) {
	if len(b.lines) < 2 || o.quiet {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, strings.Join(b.lines, "\n"))
	table.Flush()
	if o.println(text.String()); b.count > len(b.lines) {
		o.println(fmt.Sprintf("and %d more", b.count-len(b.lines)))
	}
}
