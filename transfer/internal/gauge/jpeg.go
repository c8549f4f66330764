package gauge

import (
	"context"

	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

const jpegSample = 16 << 20

// JPEG is like CPU for the jpeg codec, on a sample of the files. The rates are 0 unless a
// quarter of that is JPEG data.
func JPEG(ctx context.Context, census *source.Census) (seal, open int64, err error) {
	frames := readFrames(ctx, census.Sample(jpegSample, perEntry, 1))
	covered, length := 0, 0
	for _, f := range frames {
		covered, length = covered+jpegpack.Covered(f.Content, f.Hints), length+len(f.Content)
	}
	if covered <= length/4 {
		return 0, 0, nil
	}
	return timeFrames(frames, protocol.JPEG)
}

// readFrames returns the content and hints of as many of the chunks as it can read in time.
func readFrames(ctx context.Context, files source.Sample) (frames []protocol.Frame) {
	ctx, cancel := context.WithTimeout(ctx, diskPeriod)
	defer cancel()
	for e := range files.Walk {
		for number := int64(0); number < protocol.Chunks(e.Size) && (ctx.Err() == nil || len(frames) == 0); number++ {
			data := make([]byte, protocol.ChunkLength(e.Size, number))
			if e.File.Retain(); e.File.ReadChunk(number, data) == nil {
				if len(frames) == 0 || len(frames[len(frames)-1].Content)+len(data) > protocol.ChunkSize {
					frames = append(frames, protocol.Frame{})
				}
				f := &frames[len(frames)-1]
				f.Hints, f.Content = e.File.AppendHints(f.Hints, number, data, len(f.Content)), append(f.Content, data...)
			}
			e.File.Release()
		}
	}
	return frames
}
