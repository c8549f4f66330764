package hostlist

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/warp/warp/protocol"
)

const maxFileSize = 1 << 20

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	comment = regexp.MustCompile(`(^|\s)#.*`)
	// What MPI's host files say after a name.
	slots = regexp.MustCompile(`\s+(max[-_])?slots\s*=\s*[0-9]+`)
	port  = regexp.MustCompile(`^[0-9]{1,5}$`)
)

// Read returns the places that a file of hosts names, each once. A line has host
// lists separated by blanks, or one list followed by :DIR. Hosts without a directory
// get dir. Text after # is a comment. The file may be UTF-8, or UTF-16 with a byte-order mark.
func Read(file io.Reader, dir string) (places []string, err error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFileSize:
		return nil, errors.New("it is larger than 1 MiB")
	}
	for i, line := range lineEnd.Split(string(text), -1) {
		found, err := readLine(line, dir)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		for _, place := range found {
			if !slices.Contains(places, place) { // schedulers name a host once for each core
				places = append(places, place)
			}
		}
		if len(places) > protocol.MaxReceivers {
			return nil, errTooMany
		}
	}
	if len(places) == 0 {
		return nil, errors.New("it names no host")
	}
	return places, nil
}

func readLine(line, defaultDir string) (places []string, err error) {
	line = strings.Trim(strings.TrimSpace(slots.ReplaceAllString(comment.ReplaceAllString(line, ""), "")), "\ufeff\"'")
	if ip, err := netip.ParseAddr(line); err == nil && ip.Is6() {
		line = "[" + line + "]"
	}
	lists, dir, found := cutDirectory(line)
	switch {
	case line == "":
		return nil, nil
	case port.MatchString(dir):
		return nil, fmt.Errorf("%q could end in a port or a directory: give a port with --ssh 'ssh -p %s', or write :./%[2]s", line, dir)
	case secondPlace.MatchString(dir):
		return nil, fmt.Errorf("%q seems to be several places: give each HOST:DIR a line of its own", line)
	case !found && defaultDir == "":
		return nil, fmt.Errorf("%q has no directory: write HOST:DIR, or give one for all hosts with --to :DIR", line)
	case !found:
		dir = defaultDir
	}
	var names []string
	for _, item := range splitOutsideBrackets(strings.ReplaceAll(lists, "\t", " "), ',') {
		names = append(names, splitOutsideBrackets(item, ' ')...)
	}
	places, err = expandList(strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), ","))
	for i := range places {
		places[i] += ":" + strings.TrimSpace(dir)
	}
	return places, err
}
