package protocol

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestOptionalFieldsOfSyncComeBack(t *testing.T) {
	for _, m := range []Message{
		&Manifest{Names: []string{"a"}, DryRun: true},
		&Accept{Window: 1, DryRun: true},
		&Accept{Window: 1, Destination: Place{Inode: 2, Context: 3, Shared: true}},
		&Offer{Name: "f", ModTime: time.Unix(0, 0), Attributes: &Attributes{Xattrs: []Xattr{{"user.a", "\x00"}}}},
		&End{Size: 1, Withheld: &Withheld{1}},
		&Result{Change: Renamed},
		&Listing{Entries: []Listed{
			{Name: "a", ModTime: time.Unix(math.MaxInt32*1000, 1e9-1)},
			{Name: "a", ModTime: time.Unix(math.MinInt32*1000, 0)},
		}},
	} {
		if got, err := ReadMessage(bytes.NewReader(AppendMessage(nil, m))); err != nil || !reflect.DeepEqual(got, m) {
			t.Errorf("%+v comes back as %+v, %v", m, got, err)
		}
	}
}

func TestListingsThatAreRefused(t *testing.T) {
	half := strings.Repeat("x", MaxXattrsSize/2)
	for name, entries := range map[string][]Listed{
		"a name that leads up":      {{Name: ".a"}, {Name: ".."}},
		"a name with a slash":       {{Name: "a/b"}},
		"a stream":                  {{Kind: Stream, Name: "a"}},
		"too deep":                  {{Name: "a", Depth: MaxDepth + 2}},
		"attributes over the limit": {{Name: "a", Attributes: &Attributes{Xattrs: []Xattr{{"a", half}, {"b", half}}}}},
	} {
		if _, err := ReadMessage(bytes.NewReader(AppendMessage(nil, &Listing{Entries: entries}))); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
