package doctor

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/accel"
)

type gpus struct {
	driver func() (version string, devices int, err error)
	probe  func(device int) (accel.Device, error)
}

func (g gpus) check(devices []int) []Check {
	version, count, err := g.driver()
	switch {
	case errors.Is(err, accel.ErrNoDriver):
		return []Check{{Name: "driver", Status: Absent, Detail: err.Error(),
			Remedy: "warp works on the CPU. A GPU needs NVIDIA's driver 535 or later, and warp's default build for Linux."}}
	case err != nil:
		return []Check{{Name: "driver", Status: Warn, Detail: err.Error(),
			Remedy: "warp works on the CPU. Install driver 535 or later, reboot after an update, and check CUDA_VISIBLE_DEVICES " +
				"and a container's --gpus. This must then list the GPU:",
			Command: "nvidia-smi"}}
	}
	checks := []Check{{Name: "driver", Status: OK, Detail: "CUDA " + version}}
	if len(devices) == 0 {
		for device := range count {
			devices = append(devices, device)
		}
	}
	for _, device := range devices {
		checks = append(checks, g.checkDevice(device)...)
	}
	return checks
}

func (g gpus) checkDevice(ordinal int) []Check {
	subject := strconv.Itoa(ordinal)
	device, err := g.probe(ordinal)
	if device.Name == "" {
		return []Check{{Name: "gpu", Subject: subject, Status: Warn, Detail: err.Error(),
			Remedy:  "warp does without it. Choose another with --device, or see what holds its memory:",
			Command: "nvidia-smi"}}
	}
	found := Check{Name: "gpu", Subject: subject, Status: OK, Detail: fmt.Sprintf("%s, %s", device.Name, humanize.IBytes(uint64(device.Memory)))}
	if err != nil {
		return []Check{found, {Name: "kernels", Subject: subject, Status: Fail, Detail: err.Error(),
			Remedy:  "Transfer with --engine cpu or another --device. Update the driver, and look for memory errors:",
			Command: "nvidia-smi -q -d ECC"}}
	}
	return []Check{found, {Name: "kernels", Subject: subject, Status: OK, Detail: "agree with the CPU on every codec, both ways"}}
}
