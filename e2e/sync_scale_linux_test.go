package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestSyncOfManyUnchangedFiles runs as a user who may read none of the files, at either end.
// WARP_SYNC_FILES sets their number. Half of them are in one directory.
func TestSyncOfManyUnchangedFiles(t *testing.T) {
	needs(t, "/usr/bin/time")
	files, err := strconv.Atoi(cmp.Or(os.Getenv("WARP_SYNC_FILES"), "6000"))
	must(t, err)
	m := newMirror(t, "push")
	for _, top := range []string{m.src, m.dst} {
		for i := range files {
			dir := top + "/large"
			if i%2 == 1 {
				dir = fmt.Sprintf("%s/%d/%d", top, i/20000, i/200)
			}
			if i%200 < 2 {
				must(t, os.MkdirAll(dir, 0o755))
			}
			file, err := os.OpenFile(fmt.Sprintf("%s/sample-%07d.jpg", dir, i), os.O_CREATE|os.O_WRONLY, 0)
			must(t, err)
			must(t, cmp.Or(file.Truncate(int64(1+i%5000)), file.Close(), os.Chtimes(file.Name(), time.Time{}, time.Unix(1e9, int64(i)*4e6))))
		}
	}
	// Each end notes its peak memory, and what it has written to ssh's pipe is counted.
	m.shell(`find src dst -type d -exec touch -d 2001-01-01 {} +
		echo '#!/bin/sh
		tee '$PWD'/sent | /usr/bin/time -f %M -o '$PWD'/far sh -c "exec $2"' >rsh`)
	sync := m.command("--delete")
	// The last argument is --json, which would list every file.
	cmd := exec.Command("/usr/bin/time", append([]string{"-f", "%M", "-o", m.dir + "/near"}, sync.Args[:len(sync.Args)-1]...)...)
	said := strings.ReplaceAll(launch(t, unprivileged(cmd)).exits(0), ",", "")
	if !strings.Contains(said, "no file changed") || !strings.Contains(said, fmt.Sprintf(" %d files", files)) {
		t.Errorf("warp says:\n%s", said)
	}
	var near, far, sent int
	_, err = fmt.Sscan(m.shell("for i in $(seq 1000); do [ -s far ] || sleep 0.1; done; cat near far; wc -c <sent"), &near, &far, &sent)
	must(t, err)
	t.Logf("%d files: at most %d MiB at the sender and %d MiB at the receiver; %d bytes sent", files, near>>10, far>>10, sent)
	if max(near, far) > 512<<10 || sent > 20000+25*files {
		t.Error("that is too much")
	}
}
