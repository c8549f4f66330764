package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// shardedTree has links across directories, an empty directory, and read-only ones.
func shardedTree(m *mirror) {
	for i := range 200 {
		testtree.Write(m.t, m.src, fmt.Sprintf("d%d/e%d/f%d", i%4, i%7, i), testtree.Random(i*i%5000, uint64(i)))
	}
	testtree.Write(m.t, m.src, "d0/large", testtree.Random(3*mebibyte, 1))
	m.shell(`cd src; mkdir empty; ln -s d0 link
		for i in 0 1 2 3; do ln d0/large d$i/e$i/again; ln d1/e1/f1 d$i/one; done
		find . -type d -exec touch -d 2001-02-03 {} +; chmod 555 . d1 d1/* d2/e3; chmod 750 d3`)
}

// inodes lists the names of each file that has several.
const inodes = `find . -type f -links +1 -printf '%i %p\n' | sort -k2 | awk '{ n[$1] = n[$1] " " $2 } END { for (i in n) print n[i] }' | sort`

func (m *mirror) sameAsOneSync() {
	m.t.Helper()
	testtree.Same(m.t, m.src, m.dst)
	expect(m.t, "hard links", m.shell("cd dst; "+inodes), m.shell("cd src; "+inodes))
}

// asUser runs cmd without root's right to write in any directory.
func asUser(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	if os.Geteuid() != 0 {
		return cmd
	}
	needs(t, "setpriv")
	dropped := exec.Command("setpriv", append([]string{"--bounding-set=-dac_override,-dac_read_search"}, cmd.Args...)...)
	dropped.Env = cmd.Env
	return dropped
}

func TestFourShardsMakeOneMirror(t *testing.T) {
	eachRoute(t, nil, func(t *testing.T, m *mirror) {
		shardedTree(m)
		runAll := func() (files int64, counts changeCounts) {
			var shards []*process
			for i := range 4 {
				shards = append(shards, launch(t, asUser(t, m.command("--shard", fmt.Sprint(i, "/4")))))
			}
			for _, p := range shards {
				files += p.succeeds().Files
				counts.Added += p.counts().Added
				counts.Unchanged += p.counts().Unchanged
			}
			return files, counts
		}
		files, first := runAll()
		m.sameAsOneSync()
		whole := m.start()
		expect(t, "files", files, whole.succeeds().Files)
		expect(t, "one sync after them", whole.counts(), changeCounts{Unchanged: first.Added})
		_, second := runAll()
		expect(t, "the shards again", second, changeCounts{Unchanged: first.Added})
		m.sameAsOneSync()
	})
}

func TestAFailedShardIsRunAgain(t *testing.T) {
	m := newMirror(t, "push")
	shardedTree(m)
	// Their own variables tell each task its share.
	task := func(index int, flags ...string) *process {
		cmd := m.command(append(flags, "--shard", "auto")...)
		cmd.Env = append(cmd.Env, fmt.Sprint("JOB_COMPLETION_INDEX=", index), "JOB_COMPLETIONS=2", "SLURM_STEP_NUM_TASKS=", "SLURM_ARRAY_TASK_ID=")
		return launch(t, asUser(t, cmd))
	}
	slow := task(0, "--limit", "1k")
	slow.await("progress", func(e event) bool { return e.Phase == "transferring" })
	must(t, slow.cmd.Process.Signal(os.Interrupt))
	<-slow.exited
	task(1).succeeds()
	task(0).succeeds()
	m.sameAsOneSync()
}

func TestShardsRefuseWhatIsUnsafe(t *testing.T) {
	m := newMirror(t, "local", "dir/file")
	m.start("--shard", "0/2", "--delete").says(2, "--delete")
	m.start("--shard", "0/2", "--atomic").says(2, "--atomic")
	m.start("--shard", "2/2").says(2, "counted from 0")
	m.start("--shard", "").says(2, "I/N")
	testtree.Write(t, m.dst, "dir", []byte("a file"))
	m.start("--shard", "0/2").says(3, "without --shard")
	expect(t, "the file in the way", m.shell("cat dst/dir"), "a file")
}
