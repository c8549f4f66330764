package cudadriver

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// minFree is the free memory without which a device is left alone. Half of it stays free.
	minFree = 2 << 30
	// maxIdleUse is the memory that other programs, such as a desktop, may use on an idle device.
	maxIdleUse = 1 << 30
	// ownOverhead bounds what the driver and this process's context take of a device's memory.
	ownOverhead = 2 << 30

	queryTimeout = 5 * time.Second
)

// Device attributes, by their numbers in the driver's API.
const (
	computeMode     = 20 // 0 lets processes share the device
	pciBus          = 33
	pciDevice       = 34
	pciDomain       = 50
	capabilityMajor = 75
)

// ErrNoDevice reports a driver that sees no GPU, as on a cluster's login node.
var ErrNoDevice = errors.New("the NVIDIA driver finds no GPU")

// usage counts this process's open Devices by ordinal.
var usage = struct {
	sync.Mutex
	open map[int]int
}{open: map[int]int{}}

func countOpen(ordinal, change int) int {
	usage.Lock()
	defer usage.Unlock()
	usage.open[ordinal] += change
	return usage.open[ordinal]
}

// ForEngine is Choose for an engine. One that the user has forced onto the GPU takes the named
// devices as they are, and device 0 if none is named or idle.
func ForEngine(named []int, forced bool) (ordinals []int, release func(), err error) {
	if forced && len(named) > 0 {
		return named, func() {}, nil
	}
	if ordinals, release, err = Choose(named); err != nil && forced {
		return []int{0}, func() {}, nil
	}
	return ordinals, release, err
}

// Choose returns the ordinals of the devices that warp may take without harm to another job: those
// that the user has named, if each has memory to spare, or else the first that is idle. They stay open
// until release, so that opening them again costs nothing.
func Choose(named []int) (ordinals []int, release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	used := sync.OnceValue(func() map[string]int64 { return usedMemory(ctx) })
	go used() // nvidia-smi starts while the driver does
	installed, err := Installed()
	if err != nil {
		return nil, nil, err
	}
	if installed.Devices == 0 {
		return nil, nil, ErrNoDevice
	}
	usedOn := func(ordinal int) int64 { return used()[busID(installed.api, ordinal)] }
	if len(named) > 0 {
		release, err = holdAll(installed.api, named, usedOn)
		return named, release, err
	}
	var reasons []string
	for ordinal := range installed.Devices {
		d, err := openIdle(installed.api, ordinal, usedOn(ordinal))
		if err == nil {
			return []int{ordinal}, d.Close, nil
		}
		reasons = append(reasons, err.Error())
	}
	return nil, nil, fmt.Errorf("%s; --device N takes one all the same", strings.Join(reasons, ", "))
}

func holdAll(api binding, ordinals []int, usedOn func(int) int64) (release func(), err error) {
	var held []*Device
	release = func() {
		for _, d := range held {
			d.Close()
		}
	}
	for _, ordinal := range ordinals {
		d, _, err := openWithMemory(api, ordinal, usedOn(ordinal))
		if err != nil {
			release()
			return nil, err
		}
		held = append(held, d)
	}
	return release, nil
}

// openWithMemory makes no context on a device that is known to be full, since that would take half a GiB of the rest.
func openWithMemory(api binding, ordinal int, used int64) (d *Device, free int64, err error) {
	if _, memory, err := api.describe(ordinal); err == nil && memory-used < minFree {
		return nil, 0, tooFull(ordinal, max(memory-used, 0))
	}
	if d, err = Open(ordinal); err != nil {
		return nil, 0, fmt.Errorf("GPU %d does not open: %w", ordinal, err)
	}
	if free, err = d.FreeMemory(); err == nil && free < minFree {
		err = tooFull(ordinal, free)
	}
	if err != nil {
		d.Close()
		return nil, 0, err
	}
	return d, free, nil
}

func tooFull(ordinal int, free int64) error {
	return fmt.Errorf("GPU %d has only %d MiB free", ordinal, free>>20)
}

// openIdle asks what it can before it makes a context, which itself takes memory from a busy device.
func openIdle(api binding, ordinal int, used int64) (*Device, error) {
	inUse := fmt.Errorf("GPU %d is in use", ordinal)
	ours := countOpen(ordinal, 0) > 0 // and then the memory in use may be warp's own
	if mode, err := api.attribute(ordinal, computeMode); !ours && err == nil && mode != 0 {
		return nil, fmt.Errorf("GPU %d serves one process at a time", ordinal)
	}
	if !ours && used > maxIdleUse {
		return nil, inUse
	}
	d, free, err := openWithMemory(api, ordinal, used)
	if err == nil && !ours && d.Memory-free > maxIdleUse+ownOverhead {
		d.Close()
		return nil, inUse
	}
	return d, err
}

// usedMemory returns what nvidia-smi says is in use, by busID. It lacks a device of which it cannot tell.
func usedMemory(ctx context.Context) map[string]int64 {
	text, _ := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=pci.bus_id,memory.used", "--format=csv,noheader,nounits").Output()
	used := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		id, number, _ := strings.Cut(line, ",")
		if mebibytes, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64); err == nil {
			used[id] = mebibytes << 20
		}
	}
	return used
}

// busID names a device for nvidia-smi, which numbers devices in its own way.
func busID(api binding, ordinal int) string {
	domain, _ := api.attribute(ordinal, pciDomain)
	bus, _ := api.attribute(ordinal, pciBus)
	device, _ := api.attribute(ordinal, pciDevice)
	return fmt.Sprintf("%08X:%02X:%02X.0", domain, bus, device)
}
