// Package chmod reads changes of mode as chmod(1) and rsync's --chmod write them.
package chmod

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Changes apply in order. The zero value changes nothing.
type Changes []change

type change struct {
	skipFiles, skipDirs bool
	clear, set          uint32
	search              bool   // X: execute, for a directory or where anybody may already
	who                 uint32 // the bits that X may touch
	remove              bool   // X is taken away
}

var (
	octalClause    = regexp.MustCompile(`^(?:0o)?([0-7]{3,5})$`)
	symbolicClause = regexp.MustCompile(`^([ugoa]*)((?:[-+=][rwxXst]*)+)$`)
	operation      = regexp.MustCompile(`[-+=][rwxXst]*`)

	letterBits = map[rune]uint32{'u': 0o700, 'g': 0o070, 'o': 0o1007, 'a': 0o1777, 'r': 0o444, 'w': 0o222, 'x': 0o111, 't': 0o1000}
)

// Parse reads clauses with commas between them: "go-w", "u=rwX" or "644". A leading D or F
// limits a clause to directories or to files.
func Parse(text string) (changes Changes, err error) {
	for _, clause := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' }) {
		scope := change{skipFiles: clause[0] == 'D' || clause[0] == 'd', skipDirs: clause[0] == 'F' || clause[0] == 'f'}
		body := clause
		if scope.skipFiles || scope.skipDirs {
			body = clause[1:]
		}
		parsed, err := scope.parse(strings.Map(lowerButX, body))
		if err != nil {
			return nil, fmt.Errorf("cannot use the mode %q: %w", clause, err)
		}
		changes = append(changes, parsed...)
	}
	return changes, nil
}

func lowerButX(r rune) rune {
	if r >= 'A' && r < 'X' {
		return r - 'A' + 'a'
	}
	return r
}

var (
	errSetID  = errors.New("warp sets no setuid or setgid bit; directories inherit setgid from the destination")
	errSyntax = errors.New("write it as for chmod, such as 644, go-w or D755,F644")
)

func (c change) parse(clause string) (changes Changes, err error) {
	if match := octalClause.FindStringSubmatch(clause); match != nil {
		bits, _ := strconv.ParseUint(match[1], 8, 32) // the pattern has checked it
		if bits > 0o1777 {
			return nil, errSetID
		}
		c.clear, c.set = 0o1777, uint32(bits)
		return Changes{c}, nil
	}
	match := symbolicClause.FindStringSubmatch(clause)
	if match == nil {
		return nil, errSyntax
	}
	if c.who = bitsOf(match[1]); c.who == 0 {
		c.who = letterBits['a']
	}
	for _, text := range operation.FindAllString(match[2], -1) {
		bits := bitsOf(text[1:]) & c.who
		c.clear, c.set, c.search, c.remove = 0, bits, strings.Contains(text, "X"), text[0] == '-'
		switch {
		case c.remove:
			c.clear, c.set = bits, 0
		case strings.Contains(text, "s"):
			return nil, errSetID
		case text[0] == '=':
			c.clear = c.who
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func bitsOf(letters string) (bits uint32) {
	for _, letter := range letters {
		bits |= letterBits[letter]
	}
	return bits
}

// Apply returns the changed permission bits and sticky bit.
func (changes Changes) Apply(mode uint32, isDir bool) uint32 {
	for _, c := range changes {
		if isDir && c.skipDirs || !isDir && c.skipFiles {
			continue
		}
		var search uint32
		if c.search && (isDir || mode&0o111 != 0) {
			search = c.who & 0o111
		}
		if mode = mode&^c.clear | c.set | search; c.remove {
			mode &^= search
		}
	}
	return mode
}
