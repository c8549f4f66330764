// Package cudadriver is the narrow seam between warp and the CUDA driver: devices, memory,
// modules and streams. Every method may be called from any goroutine.
package cudadriver

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// minimumVersion is the oldest CUDA that loads the embedded PTX.
const minimumVersion = 12020

// ErrNoDriver tells a host or a build without a driver from a driver that fails.
var ErrNoDriver = errors.New("no NVIDIA driver")

var load = sync.OnceValues(loadBinding)

// A Device is a GPU's primary context. It owns whatever is made through it, until Close.
type Device struct {
	Name   string
	Memory int64 // in bytes

	api     binding
	batches batchCopier // nil if the binding or the driver has none
	ordinal int
	context handle

	leavesRoom atomic.Bool

	mu   sync.Mutex
	undo []func() error
}

// An Installation describes a driver that warp can use.
type Installation struct {
	Version string // of the CUDA API that it offers, such as "13.0"
	Devices int

	api     binding
	batches batchCopier
}

// Installed loads the driver, or says why it cannot be used.
func Installed() (i Installation, err error) {
	if i.api, err = load(); err != nil {
		return i, err
	}
	version, err := i.api.driverVersion()
	if err != nil {
		return i, err
	}
	i.Version = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
	if version < minimumVersion {
		return i, fmt.Errorf("the NVIDIA driver offers CUDA %s, and warp needs 12.2 (driver 535) or later", i.Version)
	}
	if version >= batchVersion {
		i.batches, _ = i.api.(batchCopier)
	}
	i.Devices, err = i.api.deviceCount()
	return i, err
}

// Open returns the device with the given ordinal, or says why it cannot be used.
func Open(ordinal int) (*Device, error) {
	installed, err := Installed()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= installed.Devices {
		return nil, fmt.Errorf("there is no device %d: this host has %d, numbered from 0", ordinal, installed.Devices)
	}
	api := installed.api
	d := &Device{api: api, batches: installed.batches, ordinal: ordinal}
	if d.Name, d.Memory, err = api.describe(ordinal); err != nil {
		return nil, err
	}
	if d.context, err = api.retainContext(ordinal); err != nil {
		return nil, err
	}
	countOpen(ordinal, 1)
	d.undo = append(d.undo, func() error { return api.releaseContext(ordinal) })
	return d, nil
}

// Close releases everything, newest first. No stream may have work left.
func (d *Device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, undo := range slices.Backward(d.undo) {
		_ = d.do(undo) // after a fault every call fails, and the last frees it all
	}
	if d.undo != nil {
		countOpen(d.ordinal, -1)
	}
	d.undo = nil
}

// do runs call on a thread on which the device's context is current.
func (d *Device) do(call func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := d.api.setContext(d.context); err != nil {
		return err
	}
	return call()
}

// own creates something that Close is to destroy.
func own[T any](d *Device, create func() (T, error), destroy func(T) error) (value T, err error) {
	err = d.do(func() error {
		value, err = create()
		return err
	})
	if err == nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.undo = append(d.undo, func() error { return destroy(value) })
	}
	return value, err
}

// FreeMemory returns the bytes that no process has taken.
func (d *Device) FreeMemory() (free int64, err error) {
	err = d.do(func() error {
		free, err = d.api.freeMemory()
		return err
	})
	return free, err
}

// LeaveRoom has Alloc fail from now on where it would take the last of the memory from other programs.
func (d *Device) LeaveRoom() { d.leavesRoom.Store(true) }

// Alloc returns device memory.
func (d *Device) Alloc(size int) (Pointer, error) {
	if d.leavesRoom.Load() {
		if free, err := d.FreeMemory(); err == nil && free-int64(size) < minFree/2 {
			return 0, tooFull(d.ordinal, free)
		}
	}
	return own(d, func() (Pointer, error) { return d.api.alloc(size) }, d.api.free)
}

// AllocHost returns pinned host memory, which must not be touched after Close.
func (d *Device) AllocHost(size int) ([]byte, error) {
	return own(d, func() ([]byte, error) { return d.api.allocHost(size) }, d.api.freeHost)
}

// Pin pins the caller's memory for all devices until this one is closed.
func (d *Device) Pin(memory []byte) error {
	_, err := own(d, func() ([]byte, error) { return memory, d.api.pin(memory, 0) }, d.api.unpin)
	return err
}

// PinReadOnly pins memory that may not be written, such as a mapped file, for all devices. The
// caller unpins it, before Close.
func (d *Device) PinReadOnly(memory []byte) (unpin func(), err error) {
	const readOnly = 8 // CU_MEMHOSTREGISTER_READ_ONLY
	if err := d.do(func() error { return d.api.pin(memory, readOnly) }); err != nil {
		return nil, err
	}
	return func() { _ = d.do(func() error { return d.api.unpin(memory) }) }, nil // fails only after a fault
}

// Address returns where kernels find pinned host memory.
func (d *Device) Address(pinned []byte) (address Pointer, err error) {
	err = d.do(func() error {
		address, err = d.api.address(pinned)
		return err
	})
	return address, err
}

// A Module is a set of kernels on one device.
type Module struct {
	device  *Device
	handle  handle
	kernels sync.Map // handles by name
}

// Load compiles PTX for the device. The driver caches the result on disk.
func (d *Device) Load(ptx string) (*Module, error) {
	module, err := own(d, func() (handle, error) { return d.api.loadModule(ptx) }, d.api.unloadModule)
	if err == nil {
		return &Module{device: d, handle: module}, nil
	}
	if major, _ := d.api.attribute(d.ordinal, capabilityMajor); major > 0 && major < 7 {
		return nil, fmt.Errorf("%s cannot load the kernels, which need compute capability 7.0: %w", d.Name, err)
	}
	return nil, fmt.Errorf("%s cannot load the kernels: %w", d.Name, err)
}

func (m *Module) kernel(name string) (handle, error) {
	if kernel, ok := m.kernels.Load(name); ok {
		return kernel.(handle), nil
	}
	kernel, err := m.device.api.kernel(m.handle, name)
	if err != nil {
		return 0, fmt.Errorf("kernel %s: %w", name, err)
	}
	m.kernels.Store(name, kernel)
	return kernel, nil
}
