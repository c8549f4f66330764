package send

import (
	"fmt"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A fleetFramer sends a session's chunks in frames that the other sessions can use too.
// A nil one shares nothing.
type fleetFramer struct {
	session *session.Session
	hashes  *forward.Hashes
	member  *forward.Member // nil for a receiver that is too old
	own     *framer
	builder *framer // seals under the group's key
}

func newFleetFramer(own *framer, job *Job) *fleetFramer {
	if job.group == nil {
		return nil
	}
	builder := &framer{session: own.session, sealer: job.group.Sealer, picker: own.picker}
	return &fleetFramer{own.session, &job.group.Hashes, job.member, own, builder}
}

// fileKey names a chunk of a file, with whatever else decides the bytes that stand for it.
func fileKey(file *source.File, chunk uint32, coding ...any) (key forward.Key, ok bool) {
	if key.Chunk = chunk; coding != nil {
		key.Coding = blake3.Sum256(fmt.Append(nil, coding...))
	}
	key.Path, key.Version, ok = file.Version()
	return key, ok
}

// hashOnce returns the hash of a chunk, or of the given extents of its base. Another session may have computed it.
func (f *fleetFramer) hashOnce(file *source.File, chunk uint32, extents []protocol.Extent, compute func() (protocol.Hash, error)) (protocol.Hash, error) {
	if f != nil {
		if key, ok := fileKey(file, chunk, extents); ok {
			return f.hashes.Get(key, compute)
		}
	}
	return compute()
}

// keyOf names a chunk for other sessions. ok is false for one that only its own receiver can use.
func (f *fleetFramer) keyOf(c chunk) (key forward.Key, ok bool) {
	switch reader := c.reader.(type) {
	case *source.File:
		key, ok = fileKey(reader, c.piece.Chunk)
	case *patch:
		key, ok = fileKey(reader.file, c.piece.Chunk, "patch", reader.copies)
	case *difference:
		if file, isFile := reader.chunkReader.(*source.File); isFile {
			key, ok = fileKey(file, c.piece.Chunk, "difference", c.of.path, reader.extents)
		}
	}
	key.Features = f.session.Link.Peer.Features & protocol.KnownFeatures
	return key, ok && !c.of.answer.InOrder
}

// share sends chunks in the fleet's frames, and returns those that it cannot.
func (f *fleetFramer) share(chunks []chunk) (own []chunk, err error) {
	if f == nil || f.member == nil {
		return chunks, nil
	}
	var keys []forward.Key
	var shared []chunk
	for _, c := range chunks {
		if key, ok := f.keyOf(c); ok {
			keys, shared = append(keys, key), append(shared, c)
		} else {
			own = append(own, c)
		}
	}
	for len(shared) > 0 && err == nil {
		shared, keys, err = f.shareSome(shared, keys)
	}
	if err != nil {
		releaseChunks(shared)
	}
	return own, err
}

// shareSome sends the chunks that are in one frame with the first, and returns the others.
func (f *fleetFramer) shareSome(chunks []chunk, keys []forward.Key) ([]chunk, []forward.Key, error) {
	wanted := keys
	if chunks[0].hasBase() { // a receiver that took only some pieces would lack the others' bases
		wanted = keys[:1]
	}
	frame, taken, fresh, err := f.member.Reserve(wanted)
	if err != nil {
		return chunks, keys, err
	}
	reserved, chunks := partition(chunks, taken)
	reservedKeys, keys := partition(keys, taken)
	if !fresh {
		f.session.Go(func() error { return f.use(frame, reserved, reservedKeys) })
		return chunks, keys, nil
	}
	if err = f.session.Work(func() error { return f.fillShared(frame, reserved) }); err != nil {
		releaseChunks(reserved)
		f.member.Publish(frame, nil, nil)
		f.member.Share(frame, nil, 0)
	}
	return chunks, keys, err
}

// fillShared reads and seals a frame for the whole fleet.
func (f *fleetFramer) fillShared(shared *forward.Frame, chunks []chunk) error {
	frame, chunks, length, err := f.builder.build(chunks)
	var keys []forward.Key
	var pieces []protocol.SharedPiece
	if frame != nil {
		defer f.session.Engine.Release(frame.Sealed)
		f.builder.differences.Delete(frame.Number) // the member counts it
		addHashes(frame, chunks)
		for i, c := range chunks {
			key, _ := f.keyOf(c)
			keys, pieces = append(keys, key), append(pieces, protocol.SharedPiece{Index: i, Entry: c.piece.Entry})
		}
	}
	f.member.Publish(shared, frame, keys)
	f.member.Share(shared, pieces, length)
	return err
}

// use sends chunks in a frame that another session seals, and tries again with any that it fails to.
func (f *fleetFramer) use(shared *forward.Frame, chunks []chunk, keys []forward.Key) error {
	var found, missing []chunk
	var hashed protocol.Frame
	var pieces []protocol.SharedPiece
	var length int64
	for i, c := range chunks {
		piece, ok := shared.Piece(f.session.Ctx, keys[i])
		if !ok {
			missing = append(missing, c)
			continue
		}
		c.piece.Hash = piece.Hash
		found, hashed.Pieces = append(found, c), append(hashed.Pieces, c.piece)
		pieces, length = append(pieces, protocol.SharedPiece{Index: piece.Index, Entry: c.piece.Entry}), length+int64(c.piece.Length)
	}
	releaseChunks(found)
	addHashes(&hashed, found)
	f.member.Share(shared, pieces, length)
	return f.own.send(missing)
}

func partition[T any](items []T, first []bool) (these, others []T) {
	for i, item := range items {
		if i < len(first) && first[i] {
			these = append(these, item)
		} else {
			others = append(others, item)
		}
	}
	return these, others
}
