package filter

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxListSize is the most bytes that a list of paths or patterns may have.
const MaxListSize = 128 << 20

// ReadPaths reads a list with one path a line, or with a zero byte after each as `find -print0`
// writes it. It takes the byte-order marks, UTF-16 and line ends of Windows. The result is never nil.
func ReadPaths(r io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxListSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxListSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxListSize>>20)
	}
	text, ends := string(data), "\r\n"
	if strings.Contains(text, "\x00") {
		ends = "\x00"
	}
	paths := []string{}
	for path := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(ends, r) }) {
		if strings.TrimSpace(path) != "" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// ReadPatterns reads a list of what to exclude, saved as for ReadPaths. A line that starts with
// "#" or ";" is a comment. One that starts with "+ ", as for rsync, or "!", as for git, is included.
func ReadPatterns(r io.Reader) (exclude, include []string, err error) {
	lines, err := ReadPaths(r)
	for _, line := range lines {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed[0] == '#' || trimmed[0] == ';':
		case trimmed[0] == '!' || strings.HasPrefix(trimmed, "+ "):
			include = append(include, strings.TrimSpace(trimmed[1:]))
		default:
			exclude = append(exclude, strings.TrimPrefix(line, "- "))
		}
	}
	return exclude, include, err
}
