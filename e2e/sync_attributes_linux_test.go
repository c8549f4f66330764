package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestSyncSetsOwnersAttributesAndModes(t *testing.T) {
	needs(t, "setfacl", "getfattr")
	if os.Getuid() != 0 || exec.Command("sh", "-c", `setfattr -n user.a "$0" && setfacl -m u:777:r "$0"`, t.TempDir()).Run() != nil {
		t.Skip("this needs root, and a file system with extended attributes and ACLs")
	}
	eachRoute(t, []string{"a", "b", "sub/c"}, func(t *testing.T, m *mirror) {
		same := func() {
			t.Helper()
			const list = `; find . -printf '%p %U:%G\n' | sort; find . ! -type l | sort | xargs getfattr -d -m '^user|^system'`
			expect(t, "the attributes", m.shell("cd dst"+list), m.shell("cd src"+list))
			testtree.Same(t, m.src, m.dst)
		}
		m.shell(`cd src; ln -s a link; chown -h 1234:4321 a link sub; setfattr -n user.k -v 1 a sub; chmod 444 a
			setfacl -m u:777:rw b; setfacl -d -m g:888:rx sub`)
		m.start("--owners", "--xattrs").succeeds()
		same()
		for i, more := range []string{"--delete", "--atomic"} {
			m.shell("cd src; setfattr -x user.k a; setfattr -n user.k a; setfattr -n user." + more + " b sub; setfacl -b b; chown -h " + fmt.Sprint(100+i) + " link sub/c")
			expect(t, "the bytes sent for attributes", m.start("--owners", "--xattrs", more).succeeds().WireBytes, 0)
			same()
		}
		check, again := m.frozen(), m.start("--owners", "--xattrs")
		again.succeeds()
		expect(t, "a second run", again.counts(), changeCounts{Unchanged: 4})
		check()

		expect(t, "--chmod reads nothing", m.start("--chmod", "D750,F640").changes(0), "")
		expect(t, "the modes", m.shell("cd dst; stat -c %a . a b sub sub/c | xargs"), "750 640 640 750 640\n")

		m.dst += "-of-nobody"
		m.shell("chmod -R a+rX src")
		for range 2 {
			said := launch(t, unprivileged(m.command("--owners", "--xattrs"))).exits(0)
			if strings.Count(said, "could not be set") != 1 || !strings.Contains(said, "the owner of 6 entries") {
				t.Errorf("without root, warp says:\n%s", said)
			}
		}
		expect(t, "an attribute of a read-only file", m.shell("getfattr -m user dst-of-nobody/a | grep -c user.k"), "1\n")
	})
}
