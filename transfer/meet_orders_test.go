package transfer

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

func TestSettingsSurviveThePipe(t *testing.T) {
	want := SendOptions{Options: Options{Code: "secret", Timeout: time.Hour, Devices: []int{1}}, Limit: 1<<62 + 1, Exclude: []string{"*.tmp"}}
	sent := want
	sent.Stream, sent.Events.Paired = strings.NewReader("stays here"), func() {}
	text, err := json.Marshal(orders{Settings: settings(&sent)})
	testtree.Must(t, err)
	received, err := readOrders(bytes.NewReader(text))
	testtree.Must(t, err)
	var got SendOptions
	if err := received.apply(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gives %+v, %v", text, got, err)
	}
}

func TestAFarEndRefusesSettings(t *testing.T) {
	for name, want := range map[string]string{"Novelty": "may need an update", "To": "starts no further one", "tO": "starts no further one"} {
		o := orders{Settings: map[string]any{name: "box:dir"}}
		if err := o.apply(&SendOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
