//go:build gorgonia

package cudadriver

// #cgo CFLAGS: -I/usr/local/cuda/include -I/opt/cuda/include
// #cgo LDFLAGS: -L/usr/local/cuda/lib64 -L/opt/cuda/lib64 -lcuda
// #include <cuda.h>
import "C"

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"
)

// gorgonia is the binding for programs that link gorgonia.org/cu already. It uses that
// package's plain functions, which act on the calling thread's context, and not its Ctx,
// which would put every stream's calls in one queue. cu cannot pin memory, so four calls go
// straight to the driver.
type gorgonia struct{}

// cu's own initialisation has called cuInit, and ended the program if that failed.
func loadBinding() (binding, error) { return gorgonia{}, nil }

const portableAndMapped = C.CU_MEMHOSTALLOC_PORTABLE | C.CU_MEMHOSTALLOC_DEVICEMAP // the same for registering

// A wrapper is one of cu's structs that hide a handle, which is all that they hold.
type wrapper interface {
	cu.CUContext | cu.Module | cu.Function | cu.Stream | cu.Event
}

func wrap[W wrapper](h handle) *W { return (*W)(unsafe.Pointer(&h)) }

func unwrap[W wrapper](w W, err error) (handle, error) { return *(*handle)(unsafe.Pointer(&w)), err }

func check(call string, result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	var text *C.char
	C.cuGetErrorString(result, &text)
	return fmt.Errorf("%s: CUDA error %d: %s", call, result, C.GoString(text))
}

func start(memory []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(memory)) }

func (gorgonia) driverVersion() (int, error) { return cu.Version(), nil }
func (gorgonia) deviceCount() (int, error)   { return cu.NumDevices() }

func (gorgonia) describe(ordinal int) (name string, memory int64, err error) {
	if name, err = cu.Device(ordinal).Name(); err == nil {
		memory, err = cu.Device(ordinal).TotalMem()
	}
	return name, memory, err
}

func (gorgonia) attribute(ordinal, number int) (int, error) {
	return cu.Device(ordinal).Attribute(cu.DeviceAttribute(number))
}

func (gorgonia) retainContext(ordinal int) (handle, error) {
	return unwrap(cu.Device(ordinal).RetainPrimaryCtx())
}

func (gorgonia) releaseContext(ordinal int) error { return cu.Device(ordinal).ReleasePrimaryCtx() }

func (gorgonia) setContext(context handle) error {
	return cu.SetCurrentContext(*wrap[cu.CUContext](context))
}

func (gorgonia) loadModule(ptx string) (handle, error) { return unwrap(cu.LoadData(ptx)) }
func (gorgonia) unloadModule(module handle) error      { return wrap[cu.Module](module).Unload() }

func (gorgonia) kernel(module handle, name string) (handle, error) {
	return unwrap(wrap[cu.Module](module).Function(name))
}

func (gorgonia) freeMemory() (int64, error) {
	free, _, err := cu.MemInfo()
	return free, err
}

func (gorgonia) alloc(size int) (Pointer, error) {
	memory, err := cu.MemAlloc(int64(size))
	return Pointer(memory), err
}

func (gorgonia) free(memory Pointer) error { return cu.MemFree(cu.DevicePtr(memory)) }

func (gorgonia) allocHost(size int) ([]byte, error) {
	var memory unsafe.Pointer
	if err := check("cuMemHostAlloc", C.cuMemHostAlloc(&memory, C.size_t(size), portableAndMapped)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(memory), size), nil
}

func (gorgonia) freeHost(memory []byte) error { return cu.MemFreeHost(start(memory)) }

func (gorgonia) pin(memory []byte, flags uint) error {
	return check("cuMemHostRegister", C.cuMemHostRegister_v2(start(memory), C.size_t(len(memory)), portableAndMapped|C.uint(flags)))
}

func (gorgonia) unpin(memory []byte) error {
	return check("cuMemHostUnregister", C.cuMemHostUnregister(start(memory)))
}

func (gorgonia) address(pinned []byte) (Pointer, error) {
	var address C.CUdeviceptr
	err := check("cuMemHostGetDevicePointer", C.cuMemHostGetDevicePointer_v2(&address, start(pinned), 0))
	return Pointer(address), err
}

func (gorgonia) createStream() (handle, error)     { return unwrap(cu.MakeStream(cu.NonBlocking)) }
func (gorgonia) destroyStream(stream handle) error { return wrap[cu.Stream](stream).Destroy() }

func (gorgonia) upload(stream handle, to Pointer, from []byte) error {
	return cu.MemcpyHtoDAsync(cu.DevicePtr(to), start(from), int64(len(from)), *wrap[cu.Stream](stream))
}

func (gorgonia) download(stream handle, to []byte, from Pointer) error {
	return cu.MemcpyDtoHAsync(start(to), cu.DevicePtr(from), int64(len(to)), *wrap[cu.Stream](stream))
}

func (gorgonia) launch(stream, kernel handle, s Shape, arguments []uint64) error {
	pointers := make([]unsafe.Pointer, len(arguments)) // cu copies eight bytes from each
	for i := range arguments {
		pointers[i] = unsafe.Pointer(&arguments[i])
	}
	return wrap[cu.Function](kernel).Launch(s.X, s.Y, 1, s.Threads, 1, 1, 0, *wrap[cu.Stream](stream), pointers)
}

func (gorgonia) createEvent() (handle, error) {
	return unwrap(cu.MakeEvent(cu.BlockingSyncEvent | cu.DisableTiming))
}

func (gorgonia) destroyEvent(event handle) error { return cu.DestroyEvent(wrap[cu.Event](event)) }

func (gorgonia) recordEvent(event, stream handle) error {
	return wrap[cu.Event](event).Record(*wrap[cu.Stream](stream))
}

func (gorgonia) awaitEvent(event handle) error { return wrap[cu.Event](event).Synchronize() }
