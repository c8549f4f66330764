package cudadriver

import "cmp"

// A Shape is a launch's grid of X × Y thread blocks, and the threads in each.
type Shape struct {
	X, Y, Threads int
}

// A Stream queues copies and launches, which run in order. After an error it queues
// nothing more, and Wait reports it. It is for one goroutine at a time.
type Stream struct {
	device       *Device
	handle, done handle
	err          error
}

// NewStream returns a stream that runs alongside all others.
func (d *Device) NewStream() (*Stream, error) {
	stream, err := own(d, d.api.createStream, d.api.destroyStream)
	if err != nil {
		return nil, err
	}
	done, err := own(d, d.api.createEvent, d.api.destroyEvent)
	if err != nil {
		return nil, err
	}
	return &Stream{device: d, handle: stream, done: done}, nil
}

func (s *Stream) queue(call func(binding) error) {
	if s.err == nil {
		s.err = s.device.do(func() error { return call(s.device.api) })
	}
}

// Upload queues a copy to the device. from must stay unchanged until Wait returns.
func (s *Stream) Upload(to Pointer, from []byte) {
	if len(from) > 0 {
		s.queue(func(api binding) error { return api.upload(s.handle, to, from) })
	}
}

// Download queues a copy to the host.
func (s *Stream) Download(to []byte, from Pointer) {
	if len(to) > 0 {
		s.queue(func(api binding) error { return api.download(s.handle, to, from) })
	}
}

// Launch queues a module's kernel. Each parameter, be it a pointer or an integer of
// any width, takes one argument; further arguments are ignored.
func (s *Stream) Launch(m *Module, name string, shape Shape, arguments ...uint64) {
	s.queue(func(api binding) error {
		kernel, err := m.kernel(name)
		if err != nil {
			return err
		}
		return api.launch(s.handle, kernel, shape, arguments)
	})
}

// Wait sleeps until the queued work has ended, even after an error, so that the
// device is done with the host's memory. It returns the stream's first error.
func (s *Stream) Wait() error {
	s.err = cmp.Or(s.err, s.device.do(func() error {
		if err := s.device.api.recordEvent(s.done, s.handle); err != nil {
			return err
		}
		return s.device.api.awaitEvent(s.done)
	}))
	return s.err
}
