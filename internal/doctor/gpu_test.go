package doctor

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/warp/warp/accel"
)

func TestEachGPUFaultHasItsRemedy(t *testing.T) {
	probe := func(device int) (accel.Device, error) {
		switch device {
		case 0:
			return accel.Device{Name: "sound"}, nil
		case 1:
			return accel.Device{Name: "faulty"}, errors.New("fails the self-test")
		}
		return accel.Device{}, errors.New("out of memory")
	}
	for _, c := range []struct {
		driver  error
		devices []int
		want    string
	}{
		{fmt.Errorf("%w is installed", accel.ErrNoDriver), nil, "driver:absent"},
		{errors.New("too old"), nil, "driver:warn"},
		{nil, nil, "driver:ok gpu0:ok kernels0:ok gpu1:ok kernels1:fail gpu2:warn"},
		{nil, []int{2}, "driver:ok gpu2:warn"},
	} {
		var got []string
		for _, check := range (gpus{func() (string, int, error) { return "13.0", 3, c.driver }, probe}).check(c.devices) {
			got = append(got, check.Name+check.Subject+":"+string(check.Status))
			if check.Detail == "" || (check.Remedy == "") != (check.Status == OK) {
				t.Errorf("%+v lacks a detail or a remedy", check)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}
