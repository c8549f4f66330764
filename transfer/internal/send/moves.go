package send

import (
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/moves"
)

// identify has a worker send the fingerprint by which the receiver looks for the file under other names.
func (f *file) identify(*protocol.Identify) error {
	if f.identified || f.content.answer != nil {
		return failure.Violation("%q is to be identified twice, or too late", f.source.Path)
	}
	f.identified = true
	f.session.Go(func() error {
		return f.session.Work(func() error {
			reader := f.source.File
			reader.Retain()
			defer reader.Release()
			hash, _ := moves.Fingerprint(reader, f.source.Size) // reading the content will name the error
			f.session.Link.Send(&protocol.Fingerprint{Entry: f.content.id, Hash: hash})
			return nil
		})
	})
	return nil
}
