// Package hostlist expands lists of ssh destinations, such as node[01-16]:/data,
// and reads files of hosts.
package hostlist

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/warp/warp/protocol"
)

const maxHostLength = 512

var errTooMany = fmt.Errorf("it names more than %d hosts", protocol.MaxReceivers)

// secondPlace finds a further HOST: in what would otherwise be taken for a directory's name. On a command
// line, which may name any directory, it counts only before a path that is absolute or starts with ~.
var (
	secondPlace       = regexp.MustCompile(`[\s,][A-Za-z][\w.@\[\]-]*:`)
	secondRootedPlace = regexp.MustCompile(secondPlace.String() + `[/~]`)
)

// Expand returns one [USER@]HOST:DIR for each host of a place whose host part is a
// list: names separated by commas, each with any number of ranges such as [1-4,07,10-12].
// It returns any other text as it is, for the caller to accept or refuse.
func Expand(place string) ([]string, error) {
	list, dir, found := cutDirectory(place)
	if secondRootedPlace.MatchString(dir) {
		return nil, fmt.Errorf("%q seems to be several places: give each on its own, or write HOST,HOST:DIR for one directory", place)
	}
	if !found || !strings.ContainsAny(list, ",[") {
		return []string{place}, nil
	}
	hosts, err := expandList(list)
	if err != nil {
		return nil, fmt.Errorf("cannot read the host list %q: %w", place, err)
	}
	for i := range hosts {
		hosts[i] += ":" + dir
	}
	return hosts, nil
}

// cutDirectory splits at the first colon outside brackets. A slash before it marks a local path.
func cutDirectory(place string) (hosts, dir string, found bool) {
	parts := splitOutsideBrackets(place, ':')
	if len(parts) == 1 || strings.Contains(parts[0], "/") {
		return place, "", false
	}
	return parts[0], place[len(parts[0])+1:], true
}

func splitOutsideBrackets(text string, separator byte) (parts []string) {
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '[':
			i += max(strings.IndexByte(text[i:], ']'), 0)
		case separator:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

// expandList expands names separated by commas. A user given for one holds for those after it.
func expandList(list string) (hosts []string, err error) {
	var user string
	for _, name := range splitOutsideBrackets(list, ',') {
		name = strings.TrimSpace(name)
		if at := strings.LastIndexByte(name, '@'); at >= 0 {
			user, name = name[:at+1], name[at+1:]
		}
		if err := checkName(user, name); err != nil {
			return nil, err
		}
		names, err := expandName(name, protocol.MaxReceivers-len(hosts))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			hosts = append(hosts, user+name)
		}
	}
	return hosts, nil
}

func checkName(user, name string) error {
	unfit := func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == '/' }
	bare := rangePattern.ReplaceAllString(name, "0")
	switch {
	case name == "":
		return errors.New("a host's name is empty")
	case len(user+name) > maxHostLength:
		return fmt.Errorf("a host's name is longer than %d bytes", maxHostLength)
	case strings.ContainsFunc(user+bare, unfit), strings.ContainsAny(user, "[]:"), strings.HasPrefix(user+name, "-"):
		return fmt.Errorf("%q is no host's name", user+name)
	case strings.ContainsAny(bare, "[]:"):
		return fmt.Errorf("%q has a bracket without its partner", name)
	}
	return nil
}

var (
	rangePattern = regexp.MustCompile(`\[[^\[\]]*\]`)
	spanPattern  = regexp.MustCompile(`^\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?$`)
)

// expandName returns at most limit names, with the last range counting fastest.
func expandName(name string, limit int) ([]string, error) {
	at := rangePattern.FindStringIndex(name)
	switch {
	case limit < 1:
		return nil, errTooMany
	case at == nil:
		return []string{name}, nil
	}
	inside := name[at[0]+1 : at[1]-1]
	if _, err := netip.ParseAddr(inside); err == nil && len(inside)+2 == len(name) {
		return []string{name}, nil
	}
	numbers, err := expandRange(inside, limit)
	if err != nil {
		return nil, err
	}
	tails, err := expandName(name[at[1]:], limit/len(numbers))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, number := range numbers {
		for _, tail := range tails {
			names = append(names, name[:at[0]]+number+tail)
		}
	}
	return names, nil
}

// expandRange pads each span's numbers to the width of its first.
func expandRange(spans string, limit int) (numbers []string, err error) {
	for span := range strings.SplitSeq(spans, ",") {
		match := spanPattern.FindStringSubmatch(span)
		if match == nil {
			return nil, fmt.Errorf("[%s] is no range: write numbers, as in [01-16] or [1,3,5-8]", spans)
		}
		first, _ := strconv.Atoi(match[1]) // the pattern allows only what fits
		last := first
		if match[2] != "" {
			last, _ = strconv.Atoi(match[2])
		}
		switch {
		case last < first:
			return nil, fmt.Errorf("the range %s runs backwards", strings.TrimSpace(span))
		case last-first >= limit-len(numbers):
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(match[1]), n))
		}
	}
	return numbers, nil
}
