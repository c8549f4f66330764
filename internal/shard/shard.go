// Package shard divides a tree among processes that do not talk to each other.
package shard

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/blake3"
)

// MaxCount is the most shards that a tree may have.
const MaxCount = 1 << 16

// A Shard is share number Index, counted from 0, of Count. The zero value is the whole tree.
type Shard struct{ Index, Count int }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Owns reports whether the entry at path, below the top of the tree and with slashes, is in s.
// The answer must never change: a shard that is run again may run a newer warp.
func (s Shard) Owns(path string) bool {
	if s.Count <= 1 {
		return true
	}
	// Names that a destination may take for one meet in one shard, which finds that out.
	folded := []byte(path)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	hash := blake3.Sum256(folded)
	return binary.LittleEndian.Uint64(hash[:])%uint64(s.Count) == uint64(s.Index)
}

var pattern = regexp.MustCompile(`^([0-9]+|auto)\s*(?:(?:/|of)\s*([0-9]+))?$`)

// Parse reads I/N, auto or auto/N. With auto it asks getenv for the variables of a scheduler.
// Empty text is the whole tree.
func Parse(typed string, getenv func(string) string) (Shard, error) {
	if typed == "" {
		return Shard{}, nil
	}
	match := pattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(typed)))
	if match == nil || match[1] != "auto" && match[2] == "" {
		return Shard{}, fmt.Errorf("%q is no shard: write I/N, such as 0/4, or auto", typed)
	}
	index, count := match[1], match[2]
	if index == "auto" {
		var known string
		var err error
		if index, known, err = fromScheduler(getenv); err != nil {
			return Shard{}, err
		}
		switch {
		case count == "" && known == "":
			return Shard{}, errors.New("the scheduler does not say how many shards there are: write --shard auto/N, or set JOB_COMPLETIONS, with N the Job's completions")
		case count == "":
			count = known
		case known != "" && known != count:
			return Shard{}, fmt.Errorf("the scheduler runs %s tasks, not %s", known, count)
		}
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	switch {
	case countErr != nil || n < 1 || n > MaxCount:
		return Shard{}, fmt.Errorf("the number of shards runs from 1 to %d, and is not %q", MaxCount, count)
	case indexErr != nil || i < 0 || i >= n:
		return Shard{}, fmt.Errorf("there is no shard %q of %d: they are counted from 0 to %d", index, n, n-1)
	}
	return Shard{i, n}, nil
}

// fromScheduler returns this process's index, and the count if that is known. It refuses
// a setting in which some shard would never run, since every other would still succeed.
func fromScheduler(getenv func(string) string) (index, count string, err error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	tasks := get("SLURM_STEP_NUM_TASKS") // a batch script has SLURM_PROCID too, but only srun sets this
	switch array := get("SLURM_ARRAY_TASK_ID"); {
	case array != "" && (tasks == "" || tasks == "1"):
		return "", "", errors.New("an array of Slurm jobs may be part of a larger one: write --shard $SLURM_ARRAY_TASK_ID/N")
	case tasks != "":
		return get("SLURM_PROCID"), tasks, nil
	case get("JOB_COMPLETION_INDEX") != "":
		return get("JOB_COMPLETION_INDEX"), get("JOB_COMPLETIONS"), nil
	case get("SLURM_JOB_ID") != "":
		return "", "", errors.New("--shard auto needs a task for each shard: start warp with srun")
	}
	return "", "", errors.New("--shard auto finds neither Slurm's srun nor a Kubernetes indexed Job: write --shard I/N")
}
