package pairing

import (
	"errors"
	"net"
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

const plain = "4711-lemon-otter"

var copied = []string{
	"\ufeff" + plain, "4711-le\u200bmon-otter \u200b", `"` + plain + `"`, "‘4711 Lemon Otter’", "`" + plain + "`", "WARP_CODE=" + plain,
	"export WARP_CODE='" + plain + "'\r\n", "  WARP_CODE=" + plain + " warp receive --connect 192.0.2.7:9277",
}

// A version is a typed code, read by this warp or by one that does not clean codes.
type version struct {
	typed string
	old   bool
}

func (v version) read(t *testing.T) (*Code, []byte) {
	code, err := ParseCode(v.typed)
	testtree.Must(t, err)
	hello := &protocol.Hello{Version: protocol.Version, Transports: protocol.TCP, Features: protocol.CleanCodes}
	if v.old {
		code.text, hello.Features = code.verbatim, 0
	}
	return code, protocol.AppendMessage(nil, hello)
}

// pairs tries as a client does: until it succeeds or the code is wrong.
func pairs(t *testing.T, initiator, responder version) bool {
	ours, ourHello := initiator.read(t)
	theirs, theirHello := responder.read(t)
	for {
		a, b := net.Pipe()
		go func() { _, _, _ = Respond(b, theirs, nil, theirHello) }()
		_, _, err := Initiate(a, ours, nil, ourHello)
		if a.Close(); err == nil || errors.Is(err, ErrWrongCode) {
			return err == nil
		}
	}
}

func TestCopiedCodesPair(t *testing.T) {
	for _, typed := range copied {
		for _, ends := range [][2]version{
			{{typed, false}, {plain, false}}, {{plain, false}, {typed, false}}, {{typed, false}, {plain, true}},
			{{typed, false}, {typed, true}}, {{typed, true}, {typed, false}},
		} {
			if !pairs(t, ends[0], ends[1]) {
				t.Errorf("%#v do not pair", ends)
			}
		}
		if pairs(t, version{typed, false}, version{"4711-lemon-tiger", true}) {
			t.Errorf("%q pairs with another code", typed)
		}
		if code, _ := ParseCode(typed); code.Number() != "4711" {
			t.Errorf("%q has the number %q", typed, code.Number())
		}
	}
}

func FuzzThePrintedCodeIsTheSameCode(f *testing.F) {
	for _, typed := range append(copied, `"short1"`) {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		code, err := ParseCode(typed)
		if err != nil {
			return
		}
		if again, err := ParseCode(code.String()); len(code.text) < minCodeLength || err == nil && again.verbatim == code.verbatim && again.text != code.text {
			t.Errorf("%q is read as %q", typed, code.text)
		}
	})
}
