// Package gauge measures the stages of a transfer, one at a time. Rates are in
// bytes a second.
package gauge

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

const (
	diskPeriod  = 400 * time.Millisecond
	diskWorkers = 4
	maxRead     = 1 << 30
	keptContent = 32 << 20
	perEntry    = 4 << 10 // what a file weighs in a sample, besides its content
)

func rate(bytes int64, took time.Duration) int64 {
	return int64(float64(bytes) / max(took, time.Microsecond).Seconds())
}

// Read reads a sample of the files as a sender would,
// and returns some of their content. It passes over those that it cannot read.
func Read(ctx context.Context, census *source.Census) (bytesPerSecond int64, content []byte) {
	files := census.Sample(maxRead, perEntry, 1)
	ctx, cancel := context.WithTimeout(ctx, diskPeriod)
	defer cancel()
	type chunk struct {
		entry  *source.Entry
		number int64
	}
	chunks := make(chan chunk, 4*diskWorkers) // closed when all are queued
	content = make([]byte, 0, keptContent+diskWorkers*protocol.ChunkSize)
	var mu sync.Mutex
	var read int64
	var readers sync.WaitGroup
	start := time.Now()
	for range diskWorkers {
		readers.Go(func() {
			buffer := make([]byte, protocol.ChunkSize)
			for c := range chunks {
				data := buffer[:protocol.ChunkLength(c.entry.Size, c.number)]
				if ctx.Err() == nil && c.entry.File.ReadChunk(c.number, data) == nil {
					mu.Lock()
					if read += int64(len(data)); int64(len(content))*files.Bytes < read*keptContent {
						content = append(content, data...)
					}
					mu.Unlock()
				}
				c.entry.File.Release()
			}
		})
	}
	for e := range files.Walk {
		for number := int64(0); number < protocol.Chunks(e.Size) && ctx.Err() == nil; number++ {
			e.File.Retain()
			chunks <- chunk{e, number}
		}
	}
	close(chunks)
	readers.Wait()
	return rate(read, time.Since(start)), content
}

// Write writes and flushes files in dir, which hold at most space bytes and are
// gone afterwards. They double in size until that takes long enough to time.
func Write(dir string, space int64) (bytesPerSecond int64, err error) {
	data := make([]byte, protocol.ChunkSize)
	sample.Random(data, 1)
	for chunks := int64(1); ; chunks *= 2 {
		var writers errgroup.Group
		var files [diskWorkers]*os.File
		start := time.Now()
		for i := range files {
			writers.Go(func() (err error) {
				files[i], err = os.CreateTemp(dir, "")
				for n := int64(0); n < chunks && err == nil; n++ {
					_, err = files[i].Write(data)
				}
				if err != nil {
					return err
				}
				return files[i].Sync()
			})
		}
		err = writers.Wait()
		took, written := time.Since(start), diskWorkers*chunks*protocol.ChunkSize
		for _, file := range files {
			if file != nil {
				err = errors.Join(err, file.Close(), os.Remove(file.Name()))
			}
		}
		if err != nil || took > diskPeriod/2 || 2*written > space {
			return rate(written, took), err
		}
	}
}
