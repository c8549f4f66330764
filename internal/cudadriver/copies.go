package cudadriver

import "unsafe"

// batchVersion is the CUDA that brought cuMemcpyBatchAsync.
const batchVersion = 12080

// A batchCopier is a binding that can queue many copies as one. The copy engine then does
// not pause between them, which with copies of 1 MiB costs an eighth of the bus.
type batchCopier interface {
	copyBatch(stream handle, to, from []Pointer, sizes []uintptr) error
}

// A Copy pairs pinned host memory with a place on the device.
type Copy struct {
	Host   []byte
	Device Pointer
}

// UploadAll is Upload for copies that may run in any order.
func (s *Stream) UploadAll(copies []Copy) {
	if s.device.batches == nil {
		for _, c := range copies {
			s.Upload(c.Device, c.Host)
		}
		return
	}
	host, device, sizes := columns(copies)
	s.copyBatch(device, host, sizes)
}

// DownloadAll is Download for copies that may run in any order.
func (s *Stream) DownloadAll(copies []Copy) {
	if s.device.batches == nil {
		for _, c := range copies {
			s.Download(c.Host, c.Device)
		}
		return
	}
	s.copyBatch(columns(copies))
}

func columns(copies []Copy) (host, device []Pointer, sizes []uintptr) {
	for _, c := range copies {
		if len(c.Host) > 0 {
			host = append(host, Pointer(uintptr(unsafe.Pointer(&c.Host[0]))))
			device = append(device, c.Device)
			sizes = append(sizes, uintptr(len(c.Host)))
		}
	}
	return host, device, sizes
}

func (s *Stream) copyBatch(to, from []Pointer, sizes []uintptr) {
	if len(sizes) > 0 {
		s.queue(func(binding) error { return s.device.batches.copyBatch(s.handle, to, from, sizes) })
	}
}
