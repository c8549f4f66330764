// Package pairing turns a short code into keys that only its two holders have.
package pairing

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	minCodeLength = 8
	maxCodeLength = 256
	secretWords   = 5 // 8 bits each
	maxGuesses    = 3
	// Where many peers come at once, an exchange that began late could run into the
	// handshake's timeout, and so use up a guess. Refusing it costs only another try.
	guessWindow = 3 * time.Second
	turnPause   = 5 * time.Millisecond
)

var (
	// ErrWrongCode reports an exchange with a peer that holds another code.
	ErrWrongCode = errors.New("wrong code")
	// ErrCodeSpent reports a code that has allowed all the guesses it may.
	ErrCodeSpent = fmt.Errorf("%w: %d attempts to pair have failed, so the code is no longer safe; start again with a new one", ErrWrongCode, maxGuesses)

	errTryVerbatim    = errors.New("the peer is an older warp, which reads the code with its quotes")
	errGuessesPending = errors.New("too many attempts to pair at once")
)

// A Code is the secret that two ends share, with a count of the guesses that
// others may have made at it.
type Code struct {
	text     string      // cleaned
	verbatim string      // as a peer without protocol.CleanCodes reads it
	oldPeer  atomic.Bool // such a peer has refused text

	mu              sync.Mutex
	failed, pending int
}

// NewCode generates a code: a public number and 40 secret bits as words.
func NewCode() *Code {
	var random [8 + secretWords]byte
	rand.Read(random[:])
	text := fmt.Sprint(100_000 + binary.LittleEndian.Uint64(random[:])%900_000)
	for _, b := range random[8:] {
		text += "-" + words[b]
	}
	return &Code{text: text, verbatim: text}
}

// ParseCode reads a code whatever its letter case, blanks and dashes, and however its accents are encoded.
func ParseCode(typed string) (*Code, error) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Dash, r) }
	text := strings.Join(strings.FieldsFunc(norm.NFC.String(strings.ToLower(typed)), isSeparator), "-")
	if n := utf8.RuneCountInString(text); n < minCodeLength || n > maxCodeLength {
		return nil, fmt.Errorf("a code has %d to %d characters, and this one has %d", minCodeLength, maxCodeLength, n)
	}
	return &Code{text: clean(text), verbatim: text}, nil
}

// assignment matches the line that warp prints for the other host, or its start, once blanks are dashes.
var assignment = regexp.MustCompile(`^(?:export-)?warp_code=(.*?)(?:-warp-(?:send|receive|bench)(?:-.*)?)?$`)

// clean removes what copying adds to a code: invisible characters, quotes, and the command around it.
func clean(verbatim string) string {
	const quotes = "-'\"`‘’“”„«»"
	text := strings.Trim(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, verbatim), quotes)
	if match := assignment.FindStringSubmatch(text); match != nil {
		text = strings.Trim(match[1], quotes)
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '-' }), "-")
	if utf8.RuneCountInString(text) < minCodeLength {
		return verbatim
	}
	return text
}

// password returns the form of the code that a peer holds.
func (c *Code) password(peerCleans bool) []byte {
	if peerCleans {
		return []byte(c.text)
	}
	return []byte(c.verbatim)
}

// String returns a form of the code that every version of warp pairs with.
func (c *Code) String() string {
	return c.verbatim
}

var numbered = regexp.MustCompile(`^([0-9]{1,18})-`)

// Number returns the public part of a code of the form NUMBER-secret, and is
// empty for any other.
func (c *Code) Number() string {
	if match := numbered.FindStringSubmatch(c.text); match != nil {
		return match[1]
	}
	return ""
}

// guess runs an exchange, which counts against the code unless it succeeds.
// It waits for its turn, but begins no later than guessWindow after start.
func (c *Code) guess(start time.Time, exchange func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.failed < maxGuesses && c.failed+c.pending >= maxGuesses && time.Since(start) < guessWindow {
		c.mu.Unlock()
		time.Sleep(turnPause)
		c.mu.Lock()
	}
	if c.failed >= maxGuesses {
		return ErrCodeSpent
	}
	if c.failed+c.pending >= maxGuesses || time.Since(start) >= guessWindow {
		return errGuessesPending
	}
	c.pending++
	c.mu.Unlock()
	err := exchange()
	c.mu.Lock()
	c.pending--
	if err == nil {
		return nil
	}
	if c.failed++; c.failed >= maxGuesses {
		return ErrCodeSpent
	}
	return err
}
