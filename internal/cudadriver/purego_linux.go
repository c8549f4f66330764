//go:build (amd64 || arm64) && !gorgonia && !nogpu

package cudadriver

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const (
	portableAndMapped    = 1 | 2 // CU_MEMHOSTALLOC_ and CU_MEMHOSTREGISTER_PORTABLE | DEVICEMAP
	noDevice             = 100   // CUDA_ERROR_NO_DEVICE
	streamNonBlocking    = 1
	eventBlockingUntimed = 1 | 2
	accessInStreamOrder  = 1
	captureRelaxed       = 2 // lets a capture end on another thread
	preferCopyEngines    = 1 // CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE
)

// libcuda is the binding that loads the driver at run time, so that one binary
// built without cgo serves hosts with and without it.
type libcuda struct {
	library   uintptr
	functions sync.Map // addresses by name
}

func loadBinding() (binding, error) {
	runtime.LockOSThread() // dlerror keeps the cause for each thread
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	runtime.UnlockOSThread()
	if err != nil {
		return nil, fmt.Errorf("%w is installed: %w", ErrNoDriver, err)
	}
	l := &libcuda{library: library}
	return l, l.call("cuInit", 0)
}

//go:uintptrescapes
func (l *libcuda) call(name string, arguments ...uintptr) error {
	function, ok := l.functions.Load(name)
	if !ok {
		var err error
		if function, err = purego.Dlsym(l.library, name); err != nil {
			return fmt.Errorf("the NVIDIA driver is too old: it lacks %s", name)
		}
		l.functions.Store(name, function)
	}
	result, _, _ := purego.SyscallN(function.(uintptr), arguments...)
	if uint32(result) == 0 {
		return nil
	}
	if uint32(result) == noDevice {
		return ErrNoDevice
	}
	var text *byte
	if name == "cuGetErrorString" || l.call("cuGetErrorString", result, uintptr(unsafe.Pointer(&text))) != nil {
		return fmt.Errorf("%s: CUDA error %d", name, uint32(result))
	}
	return fmt.Errorf("%s: %s", name, unix.BytePtrToString(text))
}

// get makes a call that returns a T through its first argument, and takes no pointers.
func get[T any](l *libcuda, name string, arguments ...uintptr) (T, error) {
	result := new(T)
	var pinner runtime.Pinner
	pinner.Pin(result) // or it could be on a stack that moves
	defer pinner.Unpin()
	err := l.call(name, append([]uintptr{uintptr(unsafe.Pointer(result))}, arguments...)...)
	return *result, err
}

func (l *libcuda) driverVersion() (int, error) {
	version, err := get[int32](l, "cuDriverGetVersion")
	return int(version), err
}

func (l *libcuda) deviceCount() (int, error) {
	count, err := get[int32](l, "cuDeviceGetCount")
	return int(count), err
}

func (l *libcuda) describe(ordinal int) (string, int64, error) {
	name, err := get[[256]byte](l, "cuDeviceGetName", 256, uintptr(ordinal))
	if err != nil {
		return "", 0, err
	}
	memory, err := get[int64](l, "cuDeviceTotalMem_v2", uintptr(ordinal))
	return unix.ByteSliceToString(name[:]), memory, err
}

func (l *libcuda) attribute(ordinal, number int) (int, error) {
	value, err := get[int32](l, "cuDeviceGetAttribute", uintptr(number), uintptr(ordinal))
	return int(value), err
}

func (l *libcuda) retainContext(ordinal int) (handle, error) {
	return get[handle](l, "cuDevicePrimaryCtxRetain", uintptr(ordinal))
}

func (l *libcuda) releaseContext(ordinal int) error {
	return l.call("cuDevicePrimaryCtxRelease_v2", uintptr(ordinal))
}

func (l *libcuda) setContext(context handle) error { return l.call("cuCtxSetCurrent", context) }

func (l *libcuda) loadModule(ptx string) (handle, error) {
	var module handle
	err := l.call("cuModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(unsafe.StringData(ptx+"\x00"))))
	return module, err
}

func (l *libcuda) unloadModule(module handle) error { return l.call("cuModuleUnload", module) }

func (l *libcuda) kernel(module handle, name string) (handle, error) {
	var kernel handle
	err := l.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&kernel)), module, uintptr(unsafe.Pointer(unsafe.StringData(name+"\x00"))))
	return kernel, err
}

func (l *libcuda) freeMemory() (int64, error) {
	var free, total int64
	err := l.call("cuMemGetInfo_v2", uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, err
}

func (l *libcuda) alloc(size int) (Pointer, error) {
	return get[Pointer](l, "cuMemAlloc_v2", uintptr(size))
}

func (l *libcuda) free(memory Pointer) error { return l.call("cuMemFree_v2", uintptr(memory)) }

func (l *libcuda) allocHost(size int) ([]byte, error) {
	memory, err := get[*byte](l, "cuMemHostAlloc", uintptr(size), portableAndMapped)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(memory, size), nil
}

func (l *libcuda) freeHost(memory []byte) error {
	return l.call("cuMemFreeHost", uintptr(unsafe.Pointer(&memory[0])))
}

func (l *libcuda) pin(memory []byte, flags uint) error {
	return l.call("cuMemHostRegister_v2", uintptr(unsafe.Pointer(&memory[0])), uintptr(len(memory)), portableAndMapped|uintptr(flags))
}

func (l *libcuda) unpin(memory []byte) error {
	return l.call("cuMemHostUnregister", uintptr(unsafe.Pointer(&memory[0])))
}

func (l *libcuda) address(pinned []byte) (Pointer, error) {
	var address Pointer
	err := l.call("cuMemHostGetDevicePointer_v2", uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(unsafe.SliceData(pinned))), 0)
	return address, err
}

func (l *libcuda) createStream() (handle, error) {
	return get[handle](l, "cuStreamCreate", streamNonBlocking)
}

func (l *libcuda) destroyStream(stream handle) error { return l.call("cuStreamDestroy_v2", stream) }

func (l *libcuda) upload(stream handle, to Pointer, from []byte) error {
	return l.call("cuMemcpyHtoDAsync_v2", uintptr(to), uintptr(unsafe.Pointer(&from[0])), uintptr(len(from)), stream)
}

func (l *libcuda) download(stream handle, to []byte, from Pointer) error {
	return l.call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(&to[0])), uintptr(from), uintptr(len(to)), stream)
}

func (l *libcuda) copyBatch(stream handle, to, from []Pointer, sizes []uintptr) error {
	attributes := [6]uint32{0: accessInStreamOrder, 5: preferCopyEngines} // a CUmemcpyAttributes
	var firstCopy, failedCopy uintptr
	return l.call("cuMemcpyBatchAsync", uintptr(unsafe.Pointer(&to[0])), uintptr(unsafe.Pointer(&from[0])),
		uintptr(unsafe.Pointer(&sizes[0])), uintptr(len(sizes)), uintptr(unsafe.Pointer(&attributes)),
		uintptr(unsafe.Pointer(&firstCopy)), 1, uintptr(unsafe.Pointer(&failedCopy)), stream)
}

func (l *libcuda) launch(stream, kernel handle, s Shape, arguments []uint64) error {
	pointers := make([]*uint64, len(arguments))
	for i := range arguments {
		pointers[i] = &arguments[i]
	}
	return l.call("cuLaunchKernel", kernel, uintptr(s.X), uintptr(s.Y), 1, uintptr(s.Threads), 1, 1, 0, stream,
		uintptr(unsafe.Pointer(unsafe.SliceData(pointers))), 0)
}

func (l *libcuda) beginCapture(stream handle) error {
	return l.call("cuStreamBeginCapture_v2", stream, captureRelaxed)
}

func (l *libcuda) endCapture(stream handle) (executable handle, err error) {
	var graph handle
	if err := l.call("cuStreamEndCapture", stream, uintptr(unsafe.Pointer(&graph))); err != nil {
		return 0, err
	}
	executable, err = get[handle](l, "cuGraphInstantiateWithFlags", graph, 0)
	return executable, cmp.Or(err, l.call("cuGraphDestroy", graph))
}

func (l *libcuda) launchGraph(stream, executable handle) error {
	return l.call("cuGraphLaunch", executable, stream)
}

func (l *libcuda) destroyGraph(executable handle) error {
	return l.call("cuGraphExecDestroy", executable)
}

func (l *libcuda) createEvent() (handle, error) {
	return get[handle](l, "cuEventCreate", eventBlockingUntimed)
}

func (l *libcuda) destroyEvent(event handle) error { return l.call("cuEventDestroy_v2", event) }

func (l *libcuda) recordEvent(event, stream handle) error {
	return l.call("cuEventRecord", event, stream)
}

func (l *libcuda) awaitEvent(event handle) error { return l.call("cuEventSynchronize", event) }
