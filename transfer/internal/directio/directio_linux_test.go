package directio

import (
	"bytes"
	"os"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

const chunk = 1 << 20

// large returns a file of MinSize with none of it cached: a chunk of content, and then a hole.
func large(t *testing.T, dir string, content []byte) *os.File {
	path := testtree.Write(t, dir, "file", content)
	testtree.Must(t, os.Truncate(path, MinSize))
	testtree.Evict(t, path)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	testtree.Must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func TestOnlyWhatIsNotCachedComesFromTheDisk(t *testing.T) {
	content, dst, waits := testtree.Random(chunk, 1), make([]byte, chunk), 0
	file := large(t, testtree.DiskDir(t), content)
	direct := Open(file, os.O_RDONLY, MinSize, func() func() { return func() { waits++ } })
	defer direct.Close()
	if !direct.Read(dst, 0) || !bytes.Equal(dst, content) || !direct.Read(dst, chunk) || !bytes.Equal(dst, make([]byte, chunk)) {
		t.Error("the content or the hole cannot be read")
	}
	if cached := testtree.Cached(t, file.Name()); cached > 0 || waits != 2 {
		t.Errorf("%d bytes are cached, after %d waits", cached, waits)
	}
	// Pages that await writing stay cached on any host.
	_, err := file.WriteAt(make([]byte, lookahead+chunk), 0)
	testtree.Must(t, err)
	if direct.Read(dst, 0) {
		t.Error("cached content is read from the disk")
	}
	if !direct.Read(dst, lookahead) {
		t.Error("the end of what is cached is left to the cache, which would grow")
	}
}

func TestTheCallerIsLeftWhatDirectIOCannotDo(t *testing.T) {
	file, data := large(t, testtree.DiskDir(t), nil), make([]byte, chunk)
	direct, readOnly := Open(file, os.O_RDWR, MinSize, nil), Open(file, os.O_RDONLY, MinSize, nil)
	defer direct.Close()
	defer readOnly.Close()
	for name, done := range map[string]bool{
		"an odd length":      direct.Write(data[:5000], 0),
		"an odd offset":      direct.Write(data, 100),
		"an odd address":     direct.Read(data[16:][:4096], 0),
		"nothing":            direct.Read(nil, 0),
		"past the end":       direct.Read(data, MinSize-4096),
		"a write that fails": readOnly.Write(data, 0),
		"a small file":       Open(file, os.O_RDWR, MinSize-1, nil).Write(data, 0),
	} {
		if done {
			t.Errorf("%s is reported as done", name)
		}
	}
}
