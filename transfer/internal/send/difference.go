package send

import (
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/base"
	"github.com/warp/warp/transfer/internal/failure"
)

// A difference reads a chunk whose base the receiver has. Such chunks share frames only
// with each other, since a frame is refused as a whole.
type difference struct {
	chunkReader
	base    *base.View
	extents []protocol.Extent
}

func (c chunk) hasBase() bool {
	_, is := c.reader.(*difference)
	return is
}

// readBase gives the frame its base, in buffer. One that can no longer be read is done without.
func (f *framer) readBase(frame *protocol.Frame, chunks []chunk, buffer []byte) {
	defer f.session.Load.Disk.Since(time.Now())
	frame.Base = buffer[:len(frame.Content)]
	end := 0
	for i, start := range protocol.PieceOffsets(frame.Pieces) {
		d := chunks[i].reader.(*difference)
		clear(frame.Base[end:start])
		end = start + frame.Pieces[i].Length
		if err := d.base.Read(frame.Base[start:end], d.extents); err != nil {
			f.session.NoticeBase("cannot read the base any more, so the chunks concerned are sent in full: " + failure.Cause(err).Error())
			frame.Extents = nil
			return
		}
		for _, e := range d.extents {
			e.Start += start
			frame.Extents = append(frame.Extents, e)
		}
	}
}

// sealWithBase is seal for any chunks, with or without a base.
func (f *framer) sealWithBase(frame *protocol.Frame, chunks []chunk, length int64, wantsJPEG bool) error {
	if !chunks[0].hasBase() {
		return f.seal(frame, chunks, length, wantsJPEG)
	}
	buffer, err := f.session.Engine.Buffer(f.session.Ctx)
	if err != nil {
		return err
	}
	defer f.session.Engine.Release(buffer)
	f.readBase(frame, chunks, buffer)
	err = f.seal(frame, chunks, length, wantsJPEG)
	if frame.Base = nil; len(frame.Extents) > 0 {
		f.differences.Store(frame.Number, nil)
	} else if length == protocol.ChunkSize {
		f.session.NoticeBase("some chunks have nothing in common with the base, and are sent in full")
	}
	return err
}

// countDifference counts an acknowledged frame's content, if it went as a difference.
func (f *framer) countDifference(number uint64, length int64) {
	if _, was := f.differences.LoadAndDelete(number); was {
		f.session.Report.Delta.Add(length)
	}
}

// A repeat reads a chunk again, for a receiver whose base has changed since it was checked.
// The chunk is hashed already, and its entry may have ended.
type repeat struct {
	chunkReader
	of *content
}

func (c chunk) isRepeat() bool {
	_, is := c.reader.(*repeat)
	return is
}

func (r *repeat) ReadChunk(chunk int64, dst []byte) error {
	err := r.chunkReader.ReadChunk(chunk, dst)
	if err != nil {
		r.of.unreadable(err)
		r.of.mu.Lock()
		defer r.of.mu.Unlock()
		if r.of.end != nil { // it ended before that, and the receiver would wait for good
			r.of.link.Send(&protocol.Abandon{Entry: r.of.id, Status: protocol.Skipped, Reason: unreadableReason(err)})
		}
	}
	return err
}

// resend follows the acknowledgement of the frame that was refused.
func (f *file) resend(m *protocol.Resend) error {
	answer := f.content.answer
	if answer == nil || !answer.HasBase || m.Chunk >= protocol.Chunks(f.source.Size) || !f.base.resent.Add(m.Chunk) {
		return failure.Violation("chunk %d of %q is asked for again without cause", m.Chunk, f.source.Path)
	}
	f.session.NoticeWrongBase(f.source.Path)
	length := int64(protocol.ChunkLength(f.source.Size, m.Chunk))
	f.session.Counts.Done.Add(-length)
	f.session.Report.Moved.Add(-length)
	f.session.Report.Delta.Add(-length)
	r := request{file: f, reader: &repeat{f.source.File, &f.content}}
	r.chunks.Add(m.Chunk)
	f.packer.queue.Push(r)
	return nil
}
