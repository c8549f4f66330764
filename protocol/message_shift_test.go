package protocol

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func TestShiftFieldsFollowTheSpecification(t *testing.T) {
	for ending, m := range map[string]Message{
		"\x00\xac\x02":                 &Answer{OldSize: 300},
		"\x00\x00\x01\x01\x02\xac\x02": &Check{Claims: []Claim{{}, {Copies: []Copy{{At: 1, Length: 2, From: 300}}}}},
	} {
		encoded := AppendMessage(nil, m)
		if got, err := ReadMessage(bytes.NewReader(encoded)); err != nil || !reflect.DeepEqual(got, m) || !strings.Contains(string(encoded), ending) {
			t.Errorf("%+v is encoded as %q, and decoded as %+v, %v", m, encoded, got, err)
		}
	}
}

func TestSignHasLimits(t *testing.T) {
	for _, m := range []Sign{
		{BlockSize: 512, Count: 1},
		{BlockSize: 1025, Count: 1},
		{BlockSize: 2 * MaxSignedBlockSize, Count: 1},
		{BlockSize: 1024},
		{BlockSize: 2048, Count: MaxSignedBytes/2048 + 1},
	} {
		var w wire
		for _, field := range []int{0, m.BlockSize, 0, m.Count} {
			number(&w, "", &field, 0)
		}
		w.decoding = true
		if new(Sign).fields(&w); w.err == nil {
			t.Errorf("%+v is accepted", m)
		}
	}
}
