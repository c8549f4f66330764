package shard

import (
	"fmt"
	"strings"
	"testing"
)

func environment(settings string) func(string) string {
	return func(name string) string {
		_, rest, _ := strings.Cut(settings, name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return value
	}
}

func TestParse(t *testing.T) {
	for _, c := range []struct{ typed, settings, want string }{
		{"0/1", "", "0/1"},
		{" 03 / 16\r", "", "3/16"},
		{"2 of 4", "", "2/4"},
		{"Auto", "SLURM_JOB_ID=7 SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3 SLURM_NTASKS=8", "2/3"},
		{"auto", "JOB_COMPLETION_INDEX=1 JOB_COMPLETIONS=5", "1/5"},
		{"auto/5", "JOB_COMPLETION_INDEX=1", "1/5"},
		{"4/4", "", "counted from 0 to 3"},
		{"0/0", "", "from 1 to"},
		{"3", "", "write I/N"},
		{"-1/4", "", "write I/N"},
		{"0/99999999999999999999", "", "from 1 to"},
		{"auto", "", "neither"},
		{"auto", "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4", "srun"},
		{"auto", "SLURM_ARRAY_TASK_ID=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", "array"},
		{"auto/4", "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=3", "3 tasks, not 4"},
		{"auto", "JOB_COMPLETION_INDEX=1", "auto/N"},
	} {
		s, err := Parse(c.typed, environment(c.settings))
		if err == nil && s.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q with %q: got %v, %v; want %s", c.typed, c.settings, s, err, c.want)
		}
	}
}

func TestSharesAreDisjointAndEven(t *testing.T) {
	const paths, count = 7000, 7
	var sizes [count]int
	for i := range paths {
		owners := 0
		for index := range count {
			if (Shard{index, count}).Owns(fmt.Sprintf("d%d/f%d", i%10, i)) {
				owners++
				sizes[index]++
			}
		}
		if owners != 1 {
			t.Fatalf("path %d has %d owners", i, owners)
		}
	}
	for _, size := range sizes {
		if size < 900 || size > 1100 {
			t.Errorf("uneven shares: %v", sizes)
		}
	}
}

// BLAKE3 of "abc" begins 64 37.
func TestSharesNeverChange(t *testing.T) {
	if !(Shard{0x3764, MaxCount}).Owns("aBc") {
		t.Error("aBc has moved to another shard")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1/4", "")
	f.Add("auto/2", "JOB_COMPLETION_INDEX=1")
	f.Fuzz(func(t *testing.T, typed, settings string) {
		if s, err := Parse(typed, environment(settings)); err == nil && typed != "" && (s.Index < 0 || s.Index >= s.Count || s.Count > MaxCount) {
			t.Fatal(s)
		}
	})
}
