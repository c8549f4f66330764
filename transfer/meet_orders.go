package transfer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"

	"github.com/warp/warp/protocol"
)

const maxOrdersSize = 4 << 20

// orders open the first stream inside ssh's pipe. Reports come back on it.
type orders struct {
	Role     protocol.Role
	Paths    [][]byte       // JSON's text could not hold every name
	Settings map[string]any // fields of SendOptions or ReceiveOptions
}

type farReport struct {
	Ready  bool   `json:",omitzero"`
	Notice string `json:",omitzero"`
	Error  string `json:",omitzero"`
	Usage  bool   `json:",omitzero"`
}

// settings returns those fields of a pointer to options that are set and are
// plain data. A new option thus reaches the far end with no code of its own,
// and an older far end fails only on one that is in use.
func settings(options any) map[string]any {
	set, value := map[string]any{}, reflect.ValueOf(options).Elem()
	if !value.IsValid() {
		return set
	}
	for _, field := range reflect.VisibleFields(value.Type()) {
		switch field.Type.Kind() {
		case reflect.Func, reflect.Interface, reflect.Struct, reflect.Pointer:
		default:
			if v := value.FieldByIndex(field.Index); field.IsExported() && !v.IsZero() {
				set[field.Name] = v.Interface()
			}
		}
	}
	return set
}

// apply is the reverse of settings.
func (o *orders) apply(options any) error {
	// A key that may only run the far end must not run other commands through it.
	for name := range o.Settings {
		if strings.EqualFold(name, "To") || strings.EqualFold(name, "From") {
			return usagef("a far end starts no further one")
		}
	}
	text, _ := json.Marshal(o.Settings) // they came as JSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(options); err != nil {
		return fmt.Errorf("warp there cannot take an option, and may need an update: %w", err)
	}
	return nil
}

func readOrders(stream io.Reader) (o orders, err error) {
	decoder := json.NewDecoder(io.LimitReader(stream, maxOrdersSize))
	decoder.UseNumber()
	err = decoder.Decode(&o)
	return o, err
}

func readReports(stream io.Reader) iter.Seq[farReport] {
	return func(yield func(farReport) bool) {
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			var report farReport
			if json.Unmarshal(lines.Bytes(), &report) != nil || !yield(report) {
				return
			}
		}
	}
}
