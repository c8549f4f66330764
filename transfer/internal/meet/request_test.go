package meet

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/transfer/internal/session"
)

// travel returns the request for options, as text and as a far end reads it.
func travel(t *testing.T, options any) (string, request) {
	t.Helper()
	var sent request
	testtree.Must(t, sent.add(options))
	text, err := json.Marshal(sent)
	testtree.Must(t, err)
	received, err := readRequest(bytes.NewReader(text))
	testtree.Must(t, err)
	return string(text), received
}

func TestEveryOptionSaysWhetherItTravels(t *testing.T) {
	for _, options := range []reflect.Type{reflect.TypeFor[session.SendOptions](), reflect.TypeFor[session.ReceiveOptions]()} {
		for _, field := range reflect.VisibleFields(options) {
			if !field.Anonymous && field.Tag.Get("ssh") == "" {
				t.Errorf("%s.%s has no ssh tag", options.Name(), field.Name)
			}
		}
	}
}

// Far ends of every release read these names and values.
func TestTheRequestIsAsReleased(t *testing.T) {
	common := session.Options{Code: "secret", Timeout: time.Hour, Engine: "gpu", Devices: []int{1}, Transport: "tcp", Lanes: 2, SlideBatch: 3}
	settings := slide.Settings{BaseQuality: 95, Subsampling: 444, L2Quality: -1, L1Quality: 50, L0Quality: 40, OutQuality: 90, MaxDelta: 15, Tile: 256}
	for want, options := range map[string]any{
		`{"Code":"secret","Codec":"rans","Devices":[1],"Engine":"gpu","Exclude":["*.tmp"],"FollowLinks":true,"Lanes":2,"Limit":4611686018427387905,` +
			`"SlideBatch":3,"Timeout":3600000000000,"Transport":"tcp"}`: &session.SendOptions{
			Options: common, Codec: "rans", Limit: 1<<62 + 1, Exclude: []string{"*.tmp"}, FollowLinks: true,
		},
		`{"Slide":{"baseq":95,"subsamp":444,"l2resq":-1,"l1q":50,"l0q":40,"out-quality":90,"optl2":false,"max-delta":15,` +
			`"sharpen":0,"save-sharpened":false,"min-psnr":0,"tile":256,"max-parents":0}}`: &session.SendOptions{Slide: &settings},
		`{"Overwrite":true,"SlideFormat":"dicom"}`: &session.ReceiveOptions{Overwrite: true, SlideFormat: "dicom"},
	} {
		text, received := travel(t, options)
		if want := `{"Role":0,"Paths":null,"Settings":` + want + "}"; text != want {
			t.Errorf("the request is\n%s, want\n%s", text, want)
		}
		got := reflect.New(reflect.TypeOf(options).Elem()).Interface()
		if _, err := received.apply(got); err != nil || !reflect.DeepEqual(got, options) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

func TestDefaultsAndLocalOptionsStayHere(t *testing.T) {
	common := session.Options{Timeout: 10 * time.Minute, Engine: " Auto", Transport: "auto", Listen: ":1", SSH: "ssh -v", RelayToken: "token", Paired: func() {}}
	for _, options := range []any{
		&session.SendOptions{Options: common, Codec: "auto", To: "box:dir", Stream: strings.NewReader("text")},
		&session.ReceiveOptions{Options: common, SlideFormat: "tiff", From: []string{"box:dir"}},
		(*session.SendOptions)(nil),
	} {
		if text, received := travel(t, options); len(received.Settings)+len(received.Optional) > 0 {
			t.Errorf("these travel: %s", text)
		}
	}
}

func TestAFarEndRefusesWhatIsNotOnItsList(t *testing.T) {
	for _, name := range []string{"Novelty", "To", "tO", "Far", "SSH", "Listen", "Relay", "-", ""} {
		r := request{Settings: settings{name: json.RawMessage(`"box:dir"`)}}
		if _, err := r.apply(&session.SendOptions{}); err == nil || !strings.Contains(err.Error(), "cannot take the option "+name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFarEndDoesWithoutOptionalSettingsThatItLacks(t *testing.T) {
	type older struct {
		Known int `ssh:"Known,optional"`
	}
	type newer struct {
		older
		Novel int `ssh:"Novel,optional"`
	}
	_, r := travel(t, &newer{older{1}, 2})
	var far older
	applied, err := r.apply(&far)
	if ignored := r.ignored(report{Applied: applied}); err != nil || far.Known != 1 || !slices.Equal(ignored, []string{"Novel"}) {
		t.Errorf("the far end has %+v and ignores %q: %v", far, ignored, err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(`{"Role":1,"Paths":["YQ=="],"Settings":{"Slide":{"tile":1},"Limit":5},"Optional":{"To":"box:dir"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, _ := readRequest(bytes.NewReader(text))
		var o session.SendOptions
		if _, _ = r.apply(&o); o.To+o.SSH+o.RemoteWarp+o.Listen+o.Connect+o.Relay != "" || o.Far != nil {
			t.Errorf("%s sets an option that must not travel: %+v", text, o)
		}
	})
}
