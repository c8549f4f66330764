package cudadriver

// A Pointer is an address as a device sees it.
type Pointer uint64

// A handle is a context, module, kernel, stream or event of the driver's.
type handle = uintptr

// A binding reaches the CUDA driver API, one method for each call. The build's one
// loadBinding function returns it, after cuInit. From loadModule on, a method needs the
// calling thread to have a current context.
type binding interface {
	driverVersion() (int, error) // 1000 × major + 10 × minor
	deviceCount() (int, error)
	describe(ordinal int) (name string, memory int64, err error)
	attribute(ordinal, number int) (int, error)
	retainContext(ordinal int) (handle, error) // the primary one
	releaseContext(ordinal int) error
	setContext(context handle) error

	loadModule(ptx string) (handle, error)
	unloadModule(module handle) error
	kernel(module handle, name string) (handle, error)

	freeMemory() (int64, error)
	alloc(size int) (Pointer, error)
	free(memory Pointer) error
	allocHost(size int) ([]byte, error) // mapped, and pinned for every context
	freeHost(memory []byte) error
	pin(memory []byte, flags uint) error // likewise
	unpin(memory []byte) error
	address(pinned []byte) (Pointer, error)

	createStream() (handle, error) // non-blocking
	destroyStream(stream handle) error
	upload(stream handle, to Pointer, from []byte) error
	download(stream handle, to []byte, from Pointer) error
	launch(stream, kernel handle, shape Shape, arguments []uint64) error

	createEvent() (handle, error) // one that a thread sleeps on, where by default it would spin
	destroyEvent(event handle) error
	recordEvent(event, stream handle) error
	awaitEvent(event handle) error
}
