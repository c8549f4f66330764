//go:build linux

package transfer

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/faultyfs"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// A soakDisk is a soak's destination, and the other program that writes there.
type soakDisk struct {
	t            *testing.T
	dir, backing string
	fuse         *faultyfs.FS // nil for the ordinary disk
	verifies     bool         // a sync must not trust sizes and times
	overQuota    atomic.Bool

	mu      sync.Mutex
	old     map[string][]byte // by path below dir
	oldOpen map[string]*os.File
	wrote   bool
	late    map[string]bool // partial files that were damaged after warp may have verified them
	over    bool
}

func newSoakDisk(t *testing.T, random *rand.Rand, canMount bool) *soakDisk {
	d := &soakDisk{t: t, old: map[string][]byte{}, oldOpen: map[string]*os.File{}, late: map[string]bool{}}
	coin := func() bool { return random.IntN(2) == 0 }
	faults := faultyfs.Faults{IgnoreLocks: coin(), NoLinks: coin(), NoRenameFlags: coin(), SilentFsync: coin()}
	if random.IntN(3) == 0 && canMount {
		d.fuse = faultyfs.Mount(t, faults)
		d.dir, d.backing = d.fuse.Dir, d.fuse.Backing
	} else {
		d.dir = t.TempDir()
		d.backing = d.dir
	}
	return d
}

// addOld keeps the file open, so that a write to it never reaches the file that replaces it.
func (d *soakDisk) addOld(path string, content []byte) {
	file, err := os.OpenFile(testtree.Write(d.t, d.backing, path, content), os.O_WRONLY, 0)
	must(d.t, err)
	d.t.Cleanup(func() { file.Close() })
	must(d.t, os.Chtimes(file.Name(), time.Time{}, time.Unix(1e9, 0)))
	d.old[path], d.oldOpen[path] = content, file
}

// pickFault returns nil for half of the soaks.
func (d *soakDisk) pickFault(random *rand.Rand) func() {
	faults := []func(){
		d.damageOld,
		func() { d.damagePartials(func(f *os.File) { _, _ = f.WriteAt([]byte("another program"), 5) }) },
		func() { d.damagePartials(func(f *os.File) { _ = f.Truncate(5) }) },
		func() { d.damagePartials(func(f *os.File) { _ = os.Remove(f.Name()) }) },
	}
	if d.fuse != nil {
		faults = append(faults, func() { d.overQuota.Store(true); d.fuse.OverQuota.Store(true) })
	}
	pick := random.IntN(2 * len(faults))
	if pick >= len(faults) {
		return nil
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if !d.over {
			faults[pick]()
		}
	}
}

// damageOld puts each modification time back.
func (d *soakDisk) damageOld() {
	for path, file := range d.oldOpen {
		if len(d.old[path]) == 0 {
			continue
		}
		d.wrote = true
		d.old[path][0] ^= 0x80
		_, err := file.WriteAt(d.old[path][:1], 0)
		if err == nil {
			err = syscall.Futimes(int(file.Fd()), []syscall.Timeval{{Sec: 1e9}, {Sec: 1e9}})
		}
		if err != nil {
			d.t.Error(err)
		}
	}
}

// damagePartials goes for those with a journal. One that is whole may have been verified already,
// and then the damage is that of a write to the finished file.
func (d *soakDisk) damagePartials(damage func(*os.File)) {
	journals, _ := filepath.Glob(d.dir + "/tree/*/.warp-*.journal")
	for _, journal := range journals {
		partial, err := os.OpenFile(strings.TrimSuffix(journal, "journal")+"partial", os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		info, err := partial.Stat()
		damage(partial)
		partial.Close()
		d.wrote = true
		records, readErr := os.Stat(journal)
		if err != nil || readErr != nil || (records.Size()-16)/4 >= protocol.Chunks(info.Size()) {
			d.late[filepath.Base(partial.Name())] = true
		}
	}
}

// calm ends the faults.
func (d *soakDisk) calm() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.over = true; d.fuse != nil {
		d.fuse.OverQuota.Store(false)
	}
}

func (d *soakDisk) disturbed() bool { return d.wrote || d.overQuota.Load() }

func (d *soakDisk) crash() {
	if d.fuse != nil {
		d.fuse.Crash(d.t)
	}
}

// excuses reports whether a file may be missing, or have content other than its source's.
func (d *soakDisk) excuses(path string, content []byte, exists, named bool) bool {
	old, existed := d.old[path]
	return named && exists == existed && bytes.Equal(content, old) || d.late[stateOf(filepath.Base(path), "partial")]
}
