package meet

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/warp/warp/protocol"
)

// maxRequestSize leaves room for the longest list of paths.
const maxRequestSize = 192 << 20

// A request opens the first stream inside ssh's pipe, as JSON. Reports come back on it.
// Every far end ignores the fields of a request that it does not know.
type request struct {
	Role     protocol.Role
	Paths    [][]byte // JSON's text could not hold every name
	Settings settings // a far end refuses one that it does not know
	Optional settings `json:",omitempty"` // a far end does without one that it does not know
}

// settings are options, by the names in their ssh tags.
type settings map[string]json.RawMessage

type report struct {
	Ready   bool     `json:",omitzero"`
	Applied []string `json:",omitzero"` // with Ready: the optional settings that the far end knows
	Notice  string   `json:",omitzero"`
	Error   string   `json:",omitzero"`
	Usage   bool     `json:",omitzero"`
	Kind    string   `json:",omitzero"` // of Error
}

// A setting is a field of the options that may travel.
type setting struct {
	name     string
	optional bool
	tag      reflect.StructTag
	value    reflect.Value
}

// hasValueOf reports whether the setting has the value that its tag gives under key.
func (s setting) hasValueOf(key string) bool {
	text, tagged := s.tag.Lookup(key)
	return tagged && strings.EqualFold(strings.TrimSpace(fmt.Sprint(s.value)), text)
}

// settingsOf yields the fields that may travel of a pointer to options, which may be nil.
func settingsOf(options any) iter.Seq[setting] {
	return func(yield func(setting) bool) {
		value := reflect.ValueOf(options).Elem()
		if !value.IsValid() {
			return
		}
		for _, field := range reflect.VisibleFields(value.Type()) {
			name, optional := strings.CutSuffix(field.Tag.Get("ssh"), ",optional")
			if name != "" && name != "-" && !yield(setting{name, optional, field.Tag, value.FieldByIndex(field.Index)}) {
				return
			}
		}
	}
}

// add takes those options that may travel and are in use, so that an older far end fails on no other.
func (r *request) add(options any) error {
	for s := range settingsOf(options) {
		if s.value.IsZero() || s.hasValueOf("default") {
			continue
		}
		to := &r.Settings
		if s.optional || s.hasValueOf("optional") {
			to = &r.Optional
		}
		if *to == nil {
			*to = settings{}
		}
		var err error
		if (*to)[s.name], err = json.Marshal(s.value.Interface()); err != nil {
			return fmt.Errorf("the option %s cannot travel: %w", s.name, err)
		}
	}
	return nil
}

// checkFar fails on options for a far end that it would never hear of, and without which the result would differ.
func checkFar(options any) error {
	value := reflect.ValueOf(options).Elem()
	if !value.IsValid() {
		return nil
	}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if field.Tag.Get("far") == "refuse" && !value.FieldByIndex(field.Index).IsZero() {
			return fmt.Errorf("the option %s does not travel, so it cannot be set in Far", field.Name)
		}
	}
	return nil
}

// apply is the reverse of add, and returns the names of the optional settings that it knows.
// It sets only what may travel: a key that may run the far end alone must not run other commands through it.
func (r *request) apply(options any) (applied []string, err error) {
	const unknown = "warp there cannot take the option %s, and may need an update"
	required := maps.Clone(r.Settings)
	for s := range settingsOf(options) {
		text, given := required[s.name]
		delete(required, s.name)
		if optional, ok := r.Optional[s.name]; ok {
			text, given, applied = optional, true, append(applied, s.name)
		}
		if !given {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(s.value.Addr().Interface()); err != nil {
			return nil, fmt.Errorf(unknown+": %w", s.name, err)
		}
	}
	if len(required) > 0 {
		return nil, fmt.Errorf(unknown, slices.Min(slices.Collect(maps.Keys(required))))
	}
	return applied, nil
}

// ignored returns the optional settings that a far end does without.
func (r *request) ignored(ready report) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Optional)), func(name string) bool { return slices.Contains(ready.Applied, name) })
}

func readRequest(stream io.Reader) (r request, err error) {
	err = json.NewDecoder(io.LimitReader(stream, maxRequestSize)).Decode(&r)
	return r, err
}

func readReports(stream io.Reader) iter.Seq[report] {
	return func(yield func(report) bool) {
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			var r report
			if json.Unmarshal(lines.Bytes(), &r) != nil || !yield(r) {
				return
			}
		}
	}
}
