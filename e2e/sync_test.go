package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

var syncRoutes = []string{"local", "push", "pull"}

// A mirror is a source, a destination, and one of syncRoutes between them. Its ssh runs the far end on this host.
type mirror struct {
	t                    *testing.T
	route, dir, src, dst string
}

func newMirror(t *testing.T, route string, files ...string) *mirror {
	dir := tempDir(t)
	m := &mirror{t, route, dir, dir + "/src", dir + "/dst"}
	must(t, os.Chmod(testtree.Write(t, dir, "rsh", []byte("#!/bin/sh\nexec sh -c \"exec $2\"\n")), 0o755))
	must(t, os.Mkdir(m.src, 0o755))
	for _, name := range files {
		testtree.Write(t, m.src, name, []byte("content of "+name))
	}
	return m
}

func eachRoute(t *testing.T, files []string, test func(t *testing.T, m *mirror)) {
	for _, route := range syncRoutes {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			test(t, newMirror(t, route, files...))
		})
	}
}

func (m *mirror) command(flags ...string) *exec.Cmd {
	places := map[string][]string{"local": {m.src, m.dst}, "push": {m.src, "box:" + m.dst}, "pull": {"box:" + m.src, m.dst}}[m.route]
	return command(slices.Concat([]string{"sync", "--ssh", m.dir + "/rsh", "--ssh-only", "--remote-warp", warp}, places, flags)...)
}

func (m *mirror) start(flags ...string) *process { return launch(m.t, m.command(flags...)) }

// shell runs a script in the directory above src and dst.
func (m *mirror) shell(script string) string {
	m.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = m.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// frozen returns a function that fails the test if anything beside or in the destination has changed.
func (m *mirror) frozen() (check func()) {
	const list = `find . -printf '%p %i %m %U %s %T@ %C@\n' | sort`
	before := m.shell(list)
	return func() {
		m.t.Helper()
		if after := m.shell(list); after != before {
			m.t.Errorf("the tree has changed from\n%s to\n%s", before, after)
		}
	}
}

type changeCounts struct {
	Added, Updated, Renamed, Deleted, Unchanged int64
	Moved                                       int64 `json:"moved_bytes"`
	DryRun                                      bool  `json:"dry_run"`
}

func (p *process) counts() (c changeCounts) {
	p.t.Helper()
	must(p.t, json.Unmarshal(p.await("done", nil).line, &c))
	return c
}

// changes waits for an exit status, and returns "PATH:STATUS" for each file event that is not assumed.
func (p *process) changes(status int) string {
	p.t.Helper()
	p.exits(status)
	var changes []string
	for _, e := range p.all("file") {
		if e.Status != "assumed" {
			changes = append(changes, e.Path+":"+e.Status)
		}
	}
	slices.Sort(changes)
	return strings.Join(changes, " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %+v, want %+v", what, got, want)
	}
}

func (p *process) says(status int, text string) {
	p.t.Helper()
	if said := p.exits(status); !strings.Contains(said, text) {
		p.t.Errorf("%v does not say %q:\n%s", p.cmd.Args, text, said)
	}
}

func TestSyncSaysWhatChangesAndADryRunSaysTheSame(t *testing.T) {
	eachRoute(t, []string{"same", "edited", "touched", "mode", "gone/deep/a", "file", "dir/b"}, func(t *testing.T, m *mirror) {
		m.shell("ln -s same src/link; ln src/same src/second")
		m.src, m.dst = m.src+"/", m.dst+"/new/name/"
		check := m.frozen()
		preview := m.start("--dry-run").changes(0)
		check()
		expect(t, "the first run", m.start().changes(0), preview)
		m.src, m.dst = filepath.Clean(m.src), filepath.Clean(m.dst)
		testtree.Same(t, m.src, m.dst)

		check, again := m.frozen(), m.start("--delete")
		expect(t, "a second run", again.changes(0), "")
		expect(t, "a second run", again.counts(), changeCounts{Unchanged: 9})
		expect(t, "the hash of an assumed file", again.await("file", nil).BLAKE3, "")
		check()

		m.shell(`cd src; echo 12345 >edited; echo 1 >new; touch -d 2001-01-01 touched; chmod 600 mode; ln -sf new link
			rm -r gone file dir; mkdir file; echo 12 >file/c; echo 123 >dir`)
		const want = "dir/b:deleted dir:deleted dir:transferred edited:transferred file/c:transferred file:deleted " +
			"gone/deep/a:deleted gone/deep:deleted gone:deleted new:transferred touched:unchanged"
		counts := changeCounts{Added: 3, Updated: 3, Deleted: 6, Unchanged: 3, Moved: 15, DryRun: true}
		check, dry := m.frozen(), m.start("--delete", "--dry-run")
		expect(t, "the dry run", dry.changes(0), want)
		expect(t, "the dry run", dry.counts(), counts)
		check()
		wet := m.start("--delete")
		counts.DryRun = false
		expect(t, "the real run", wet.changes(0), want)
		expect(t, "the real run", wet.counts(), counts)
		testtree.Same(t, m.src, m.dst)
	})
}

func TestSyncVerifiesOnlyWhenAsked(t *testing.T) {
	eachRoute(t, []string{"a", "b"}, func(t *testing.T, m *mirror) {
		m.start().succeeds()
		m.shell("printf CONTENT | dd of=dst/a conv=notrunc; touch -r src/a dst/a")
		expect(t, "by size and time", m.start().changes(0), "")
		expect(t, "by content", m.start("--verify").changes(0), "a:transferred b:unchanged")
		testtree.Same(t, m.src, m.dst)

		// A time that a coarse file system could have rounded still differs on this one.
		second := time.Unix(1e9, 0)
		must(t, os.Chtimes(testtree.Write(t, m.dst, "a", []byte("old")), second, second))
		must(t, os.Chtimes(testtree.Write(t, m.src, "a", []byte("new")), second, second.Add(time.Second/2)))
		expect(t, "half a second later", m.start().changes(0), "a:transferred")
		testtree.Same(t, m.src, m.dst)
	})
}

func TestLocalSyncSendsNoFramesUnlessItsRateIsLimited(t *testing.T) {
	m := newMirror(t, "local")
	testtree.Write(t, m.src, "large", testtree.Random(3*mebibyte+1, 1))
	expect(t, "the bytes on the wire", m.start().succeeds().WireBytes, 0)
	testtree.Same(t, m.src, m.dst)
	m.dst += "-limited"
	expect(t, "frames under --limit", m.start("--limit", "1G").succeeds().WireBytes > 3*mebibyte, true)
	testtree.Same(t, m.src, m.dst)
}

func TestSyncOfOneFileAndThroughLinks(t *testing.T) {
	eachRoute(t, []string{"a"}, func(t *testing.T, m *mirror) {
		m.shell("mkdir real; ln -s real dst; ln -s src from")
		m.src = m.dir + "/from"
		m.start().succeeds()
		testtree.Same(t, m.dir+"/src", m.dir+"/real")

		m.src += "/a"
		m.start("--delete").says(1, "is a directory")
		m.dst = m.dir + "/copy"
		expect(t, "one file", m.start().changes(0), "copy:transferred")
		expect(t, "one file again", m.start("--delete", "--atomic").changes(0), "")
		m.shell("echo more >>src/a")
		expect(t, "one file, changed", m.start("--delete", "--atomic").changes(0), "copy:transferred")
		testtree.Same(t, m.src, m.dst)
		m.src = m.dir + "/src"
		m.start("--delete").says(1, "is none")
	})
}

func TestSyncSelectsAndSpares(t *testing.T) {
	eachRoute(t, []string{"a.json", "a.log", "sub/b.json", "sub/c.json", "top", "sub/top"}, func(t *testing.T, m *mirror) {
		m.shell("mkdir -p dst/old dst/sub; touch dst/old/x.log dst/old/x dst/stray dst/sub/own")
		testtree.Write(t, m.dir, "patterns", []byte("\ufeff*.log\r\n/top\r\n"+m.src+"/sub/own\r\n"))
		testtree.Write(t, m.dir, "files", []byte("\ufeffsub\\b.json\r\n"))
		expect(t, "--files-from", m.start("--delete", "--files-from", m.dir+"/files").changes(0), "sub/b.json:transferred")
		expect(t, "--include", m.start("--delete", "--include", "*.json").changes(0), "a.json:transferred sub/c.json:transferred")
		p := m.start("--delete", "--exclude-from", m.dir+"/patterns", "--exclude", "*.tpm")
		expect(t, "--exclude-from", p.changes(0), "old/x:deleted stray:deleted sub/top:transferred")
		p.says(0, `"*.tpm" matched nothing`)

		testtree.Write(t, m.dir, "files", []byte("a.json\nmissing\n"))
		expect(t, "a listed path that is missing", m.start("--files-from", m.dir+"/files").changes(3), "missing:skipped")
	})
}

func TestSyncSparesWhatIsExcludedByItsPathInTheDestination(t *testing.T) {
	eachRoute(t, []string{"a"}, func(t *testing.T, m *mirror) {
		m.shell("mkdir -p dst/logs; touch dst/logs/own dst/stray")
		expect(t, "the changes", m.start("--delete", "--exclude", m.dst+"/logs").changes(0), "a:transferred stray:deleted")
	})
}

func TestSyncThroughRealSSH(t *testing.T) {
	l, source, back := newLANLogin(t), linkedTree(t), tempDir(t)+"/back"
	testtree.Write(t, l.home, "models/llama/stray", nil)
	l.start("sync", source, "box:~/models/llama", "--delete").succeeds()
	testtree.Same(t, source, l.home+"/models/llama")
	l.start("sync", "box:~/models/llama/", back).succeeds()
	testtree.Same(t, source, back)
}

func TestSyncLeavesSSHOnlyForMuchData(t *testing.T) {
	for name, c := range map[string]struct {
		block func(login)
		path  string
	}{
		"open": {func(login) {}, "^direct"},
		"far takes only ssh": {func(l login) {
			l.far.filter("input", "tcp dport 22 accept", "ct state new meta l4proto { tcp, udp } drop")
		}, "^direct"},
		"only port 22": {onlyPort22, throughSSH},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLANLogin(t)
			c.block(l)
			for size, path := range map[int]string{1000: throughSSH, 4 * mebibyte: c.path} {
				source := filepath.Dir(testtree.Write(t, tempDir(t), "src/file", testtree.Random(size, 1)))
				for _, hosts := range [][2]string{{"", "box:"}, {"box:", ""}} {
					goesBy(t, path, func() event {
						destination := tempDir(t) + "/dst"
						defer testtree.Same(t, source, destination)
						return l.start("sync", hosts[0]+source, hosts[1]+destination).succeeds()
					})
				}
			}
		})
	}
}

func TestDryRunOfSendAndReceive(t *testing.T) {
	m := newMirror(t, "", "new", "same", "differs")
	testtree.Write(t, m.src, "large", testtree.Random(3*mebibyte, 1))
	m.shell("mkdir -p dst/src; cp src/same src/large dst/src; echo >dst/src/differs; echo 123 >>src/large")
	defer m.frozen()()
	for overwrite, want := range map[string]string{
		"false": "src/differs:conflict src/large:conflict src/new:transferred src/same:unchanged",
		"true":  "src/differs:transferred src/large:transferred src/new:transferred src/same:unchanged",
	} {
		for asking := range 2 {
			dry := []string{"--dry-run=false", "--dry-run=false"}
			dry[asking] = "--dry-run"
			sender, receiver := startPair(t, []string{m.src, dry[0]}, "--out", m.dst, "--overwrite="+overwrite, dry[1])
			ends := []*process{sender, receiver}
			expect(t, "the end that asks", ends[asking].changes(map[string]int{"false": 3}[overwrite]), want)
			expect(t, "the other end", ends[1-asking].changes(1), want)
			ends[1-asking].says(1, "nothing was stored")
			if c := ends[asking].counts(); !c.DryRun || c.Added != 1 || c.Moved < 14 || c.Moved > 100 {
				t.Errorf("the summary is %+v", c)
			}
		}
	}
	sender, receiver := startPair(t, []string{m.src, "--dry-run", "--checksums", m.dir + "/sums"}, "--out", m.dir+"/missing", "--atomic", "--dry-run")
	expect(t, "the files for a new directory", sender.succeeds().Files, 4)
	receiver.succeeds()
}

func TestReleaseRefusesWhatItWouldGetWrong(t *testing.T) {
	old, m := release(t), newMirror(t, "push", "a")
	defer m.frozen()()
	sender, receiver := startMixedPair(t, program(warp), old, []string{m.src, "--dry-run"}, "--out", m.dst)
	sender.says(1, "too old for --dry-run")
	receiver.exits(1)
	sender, receiver = startMixedPair(t, old, program(warp), []string{m.src}, "--out", m.dst, "--dry-run")
	receiver.says(1, "too old for --dry-run")
	sender.exits(1)
	for _, m.route = range []string{"push", "pull"} {
		m.start("--delete", "--remote-warp", string(old)).says(1, "too old for sync")
	}
}
