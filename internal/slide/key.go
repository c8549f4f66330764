package slide

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/raster"
)

// Keys stand for the source's content and the settings: two sources with one key give one bundle.
// v1 is the key that the first release gave the source, so that its partial bundles can be
// resumed. It is zero if they must not be.
func (s *Source) Keys(ctx context.Context) (key, v1 [32]byte, err error) {
	h := s.header
	hasher, buffer := blake3.NewDeriveKey("warp slide bundle 1"), make([]byte, 1<<20)
	_ = json.NewEncoder(hasher).Encode(bundle.Header{ // Check has ruled out what could fail
		Grid: h.Grid, Metadata: raster.Metadata{Spacing: h.Spacing}, Settings: s.settingsV1(), Source: h.Source, SourceBytes: h.SourceBytes,
	})
	for i, file := range s.files {
		size := s.opened[i].Size()
		fmt.Fprintln(hasher, size)
		for offset := int64(0); offset < size; offset += int64(len(buffer)) {
			part := buffer[:min(int64(len(buffer)), size-offset)]
			if _, err := file.ReadAt(part, offset); err != nil || ctx.Err() != nil {
				return key, v1, errors.Join(err, ctx.Err())
			}
			_, _ = hasher.Write(part)
		}
	}
	if !s.novel {
		v1 = [32]byte(hasher.Sum(nil))
	}
	_, _ = hasher.Write(h.Bytes())
	return [32]byte(hasher.Sum(nil)), v1, nil
}
