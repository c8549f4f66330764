package pairing

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"regexp"
	"slices"
	"testing"

	"github.com/gtank/ristretto255"
)

func decode(t *testing.T, text string) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The values are G_Coffee25519 in testvectors.json of draft-irtf-cfrg-cpace.
func TestCPaceVectors(t *testing.T) {
	scalar := func(text string) *ristretto255.Scalar {
		s, err := ristretto255.NewScalar().SetCanonicalBytes(decode(t, text))
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	check := func(name string, got []byte, want string) {
		if !bytes.Equal(got, decode(t, want)) {
			t.Errorf("%s = %x, want %x", name, got, decode(t, want))
		}
	}
	session := decode(t, "fktHkdao7wGbk2x5+38sVw==")
	ya, yb := scalar("2j0jcAqeVpkliu+U3AYN/aXrth8Cpep3+tU/T/CXbQg="), scalar("0jFrRUcYw1Ni2D1p32Mg84V47VmEZRQ14pSXYtkAuA0=")
	g := generator([]byte("Password"), decode(t, "b2MLQl9yZXNwb25kZXILQV9pbml0aWF0b3I="), session)
	check("g", g.Bytes(), "pvyCw7iWj7suBv7oHKhYWG3qUNJI8MfKahiwkCows2s=")
	a, b := contribution{multiply(ya, g), []byte("ADa")}, contribution{multiply(yb, g), []byte("ADb")}
	check("Ya", a.share, "1A+yZaer6u55OdkaWF/ln3BT+YLCluxBPGJMZpMI+Ho=")
	check("Yb", b.share, "CLz26Xd6nDE6PbbapRDy05hAMxnCNBvVBqkuZy634wc=")
	point, _ := sharedPoint(ya, b.share)
	check("K", point, "4ise93iPZhR4883dTGAHdPwPQea3EVaRkP+I+g5gfgk=")
	key := sessionKey(session, point, a, b)
	check("ISK", key[:], "TFRpoWsjZMS5ROvBp55R0WdK1H2ybocYFU9Z+uv6pS2DRvMKpYN3EX6yDVJ/LLxcdjgff9Ny6J34I5+H8uAu0Q==")
}

const invalidShare = "KzxrjE84AOeu9oZAJbTteb1ZkRfkJ8Qb1H2T1lS0pRw="

type outcome struct {
	secret Secret
	hello  []byte
	err    error
}

func pair(initiator, responder *Code, initiatorBinding, responderBinding string) (i, r outcome) {
	a, b := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer b.Close()
		r.secret, r.hello, r.err = Respond(b, responder, []byte(responderBinding), []byte("from responder"))
	}()
	i.secret, i.hello, i.err = Initiate(a, initiator, []byte(initiatorBinding), []byte("from initiator"))
	a.Close()
	<-done
	return i, r
}

func TestPairing(t *testing.T) {
	code := NewCode()
	i, r := pair(&Code{text: code.text, verbatim: code.text}, code, "tls", "tls")
	if i.err != nil || r.err != nil || i.secret != r.secret {
		t.Fatalf("errors %v and %v, or the secrets differ", i.err, r.err)
	}
	if string(i.hello) != "from responder" || string(r.hello) != "from initiator" {
		t.Errorf("hellos %q and %q", i.hello, r.hello)
	}
	if i.secret.FrameKey(true) == i.secret.FrameKey(false) {
		t.Error("both directions have one key")
	}
	if again, _ := pair(&Code{text: code.text, verbatim: code.text}, code, "tls", "tls"); again.secret == i.secret {
		t.Error("pairing again made the same secret")
	}
}

func TestAnotherTLSSessionIsRefused(t *testing.T) {
	code := NewCode()
	i, r := pair(&Code{text: code.text, verbatim: code.text}, code, "with the interceptor", "from the interceptor")
	if !errors.Is(i.err, ErrWrongCode) || !errors.Is(r.err, ErrWrongCode) {
		t.Errorf("errors %v and %v", i.err, r.err)
	}
}

func TestThreeWrongGuessesEndTheCodeOnBothEnds(t *testing.T) {
	initiator, responder := NewCode(), NewCode()
	for guess := 1; guess <= maxGuesses; guess++ {
		i, r := pair(initiator, responder, "tls", "tls")
		for _, err := range []error{i.err, r.err} {
			if !errors.Is(err, ErrWrongCode) || errors.Is(err, ErrCodeSpent) != (guess == maxGuesses) {
				t.Errorf("guess %d: %v", guess, err)
			}
		}
	}
	if _, r := pair(&Code{text: responder.text, verbatim: responder.text}, responder, "tls", "tls"); !errors.Is(r.err, ErrCodeSpent) {
		t.Errorf("the right code after three wrong ones: %v", r.err)
	}
}

func TestParallelAndAbandonedExchangesCount(t *testing.T) {
	code := NewCode()
	results := make(chan error)
	start := func() net.Conn {
		a, b := net.Pipe()
		go func() {
			_, _, err := Respond(b, code, nil, []byte("hello"))
			results <- err
		}()
		if err := (contribution{share: ristretto255.NewGeneratorElement().Bytes(), data: []byte("hello")}).write(a); err != nil {
			t.Fatal(err)
		}
		return a
	}
	var open []net.Conn
	for range maxGuesses {
		conn := start()
		if _, err := readContribution(conn); err != nil {
			t.Fatal(err)
		}
		open = append(open, conn)
	}
	start()
	if err := <-results; !errors.Is(err, errGuessesPending) {
		t.Errorf("a fourth exchange at once: %v", err)
	}
	var last error
	for _, conn := range open {
		conn.Close()
		last = <-results
	}
	if !errors.Is(last, ErrCodeSpent) {
		t.Errorf("after three abandoned exchanges: %v", last)
	}
}

func TestJunkIsNoGuess(t *testing.T) {
	code := NewCode()
	for _, junk := range []string{"", "GET / HTTP/1.1\r\n", string(bytes.Repeat([]byte{0xff}, 400)), string(make([]byte, 400))} {
		conn := struct {
			io.Reader
			io.Writer
		}{bytes.NewBufferString(junk), io.Discard}
		if _, _, err := Respond(conn, code, nil, nil); err == nil || code.failed != 0 {
			t.Errorf("%q: error %v, %d guesses used", junk, err, code.failed)
		}
	}
}

// The draft asks that both roles be seen to abort on these, in a run of the protocol.
func TestInvalidSharesAbortBothRoles(t *testing.T) {
	for _, share := range [][]byte{decode(t, invalidShare), make([]byte, shareSize)} {
		for _, exchange := range []func(io.ReadWriter, *Code, []byte, []byte) (Secret, []byte, error){Initiate, Respond} {
			conn := struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(append(share, 0)), io.Discard}
			if secret, _, err := exchange(conn, NewCode(), nil, nil); !errors.Is(err, errBadShare) || secret != (Secret{}) {
				t.Errorf("share %x: %v", share, err)
			}
		}
	}
}

func TestJoin(t *testing.T) {
	ours := Stranger()
	for theirs, want := range map[*Secret]error{ours: nil, Stranger(): ErrStranger} {
		a, b := net.Pipe()
		admitted := make(chan error)
		go func() { admitted <- theirs.Admit(b) }()
		err := ours.Join(a)
		a.Close()
		if admitErr := <-admitted; !errors.Is(err, want) || (admitErr == nil) != (want == nil) {
			t.Errorf("errors %v and %v, want %v", err, admitErr, want)
		}
	}
}

func TestCodes(t *testing.T) {
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(words)))); distinct != 256 || len(words) != 256 {
		t.Errorf("%d words, %d distinct", len(words), distinct)
	}
	if code := NewCode().String(); !regexp.MustCompile(`^\d{6}(-[a-z]+){5}$`).MatchString(code) {
		t.Errorf("made up %q", code)
	}
	for _, typed := range []string{"12-Lemon-OTTER", "  12 lemon  otter\r\n", "12 – lemon‑otter", "12\u00a0lemon\totter"} {
		if code, err := ParseCode(typed); err != nil || code.String() != "12-lemon-otter" {
			t.Errorf("%q reads as %v, %v", typed, code, err)
		}
	}
	if code, err := ParseCode("CAFE\u0301 au lait"); err != nil || code.String() != "caf\u00e9-au-lait" {
		t.Errorf("a combining accent reads as %+q, %v", code, err)
	}
	if _, err := ParseCode("  short   "); err == nil {
		t.Error("a short code was accepted")
	}
}
