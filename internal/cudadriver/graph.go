package cudadriver

import (
	"cmp"
	"errors"
)

// A grapher is a binding that can record a stream's launches as a CUDA graph.
type grapher interface {
	beginCapture(stream handle) error
	endCapture(stream handle) (executable handle, err error)
	launchGraph(stream, executable handle) error
	destroyGraph(executable handle) error
}

// Capture records the launches that queue makes, and returns a function that queues them all in
// one call. Only benchmarks use it, to compare with plain launches.
func (s *Stream) Capture(queue func()) (replay func()) {
	api, ok := s.device.api.(grapher)
	if !ok {
		s.err = cmp.Or(s.err, errors.ErrUnsupported)
		return func() {}
	}
	s.queue(func(binding) error { return api.beginCapture(s.handle) })
	queue()
	graph, err := own(s.device, func() (handle, error) { return api.endCapture(s.handle) }, api.destroyGraph)
	s.err = cmp.Or(s.err, err)
	return func() { s.queue(func(binding) error { return api.launchGraph(s.handle, graph) }) }
}
