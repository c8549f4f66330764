package transfer

import (
	"bytes"
	"os"
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/transfer/internal/directio"
)

func TestALargeFileLeavesThePageCacheAlone(t *testing.T) {
	dir, content := testtree.DiskDir(t), testtree.Random(directio.MinSize+12345, 1)
	source, copied := testtree.Write(t, dir, "file", content), dir+"/out/file"
	testtree.Evict(t, source)
	for _, pass := range []string{"sent", "checked"} {
		x := newTrial(t)
		x.send.Codec = "none" // the search for JPEG data would read through the cache
		receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), dir+"/out") })
		_, err := x.Send(t.Context(), source)
		must(t, err)
		must(t, receiver().err)
		for _, path := range []string{source, copied} {
			if cached := testtree.Cached(t, path); cached > len(content)/4 {
				t.Errorf("once %s, %d bytes of %s are cached", pass, cached, path)
			}
		}
	}
	if got, err := os.ReadFile(copied); !bytes.Equal(got, content) {
		t.Errorf("the copy differs (%v)", err)
	}
}
