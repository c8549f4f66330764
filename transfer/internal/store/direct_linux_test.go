package store

import (
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/transfer/internal/directio"
)

func TestALargeFileIsResumedAndUpdatedPastTheCache(t *testing.T) {
	out, content := testtree.DiskDir(t), testtree.Random(directio.MinSize+5, 1)
	session := func() *arrival {
		return begin(t, open(t, out, Options{Overwrite: true}).Top, fileOffer("file", content), content)
	}
	first := session()
	must(t, first.upTo(20))
	first.Close()
	for _, sent := range []int{45, 1} {
		a := session()
		a.ends(t, nil)
		if cached := testtree.Cached(t, out+"/file"); cached > mebibyte || a.sent != sent {
			t.Errorf("%d chunks were sent, want %d, and %d bytes are cached", a.sent, sent, cached)
		}
		holds(t, out+"/file", content)
		testtree.Evict(t, out+"/file")
		content[30*mebibyte]++
	}
}

func TestAnotherWriterIsNoticedAmongDirectWrites(t *testing.T) {
	out, content := testtree.DiskDir(t), make([]byte, directio.MinSize)
	a := begin(t, open(t, out, Options{}).Top, fileOffer("file", content), content)
	must(t, a.upTo(2))
	scribble(t, out+"/"+partialName("file"))
	a.ends(t, errPartialChanged)
}
