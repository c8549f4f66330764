package store

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func TestChunksWrittenAtOnceAllArrive(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(coresForMapping))
	want := testtree.Random(40*protocol.ChunkSize+5, 1)
	path := testtree.Write(t, t.TempDir(), "file", make([]byte, len(want)))
	file, err := os.OpenFile(path, writeFlags, 0)
	testtree.Must(t, err)
	defer file.Close()
	p := &partial{file: file, journal: new(journal), offer: &protocol.Offer{Size: int64(len(want))}}
	p.dir = &Dir{volume: &volume{traits: traits{memory: true}}}
	var writers errgroup.Group
	for offset := 0; offset < len(want); offset += protocol.ChunkSize {
		writers.Go(func() error {
			return p.writeDense(want[offset:min(offset+protocol.ChunkSize, len(want))], int64(offset))
		})
	}
	testtree.Must(t, writers.Wait())
	p.mapping.close()
	if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Error("the data differs")
	}
}
