package send

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

// outsideLinks counts the symbolic links that point outside what is sent, and so may dangle at the receiver.
type outsideLinks struct {
	topNames map[string]bool
	count    int
	first    *source.Entry
}

func newOutsideLinks(topNames []string) *outsideLinks {
	l := &outsideLinks{topNames: map[string]bool{}}
	for _, name := range topNames {
		l.topNames[name] = true
	}
	return l
}

func (l *outsideLinks) add(found *source.Entry) {
	if found.Kind != protocol.Symlink {
		return
	}
	target := filepath.ToSlash(found.Target)
	top, _, _ := strings.Cut(path.Join(path.Dir(found.Path), target), "/")
	if l.topNames[top] && !path.IsAbs(target) && !filepath.IsAbs(found.Target) {
		return
	}
	if l.count++; l.first == nil {
		l.first = found
	}
}

// notice is empty if there is no such link.
func (l *outsideLinks) notice() string {
	const advice = "--follow-links sends what links point to"
	switch l.count {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%q is sent as a link to %q, which is outside what is sent; %s", l.first.Path, l.first.Target, advice)
	}
	return fmt.Sprintf("%d links point outside what is sent, such as %q to %q; %s", l.count, l.first.Path, l.first.Target, advice)
}
