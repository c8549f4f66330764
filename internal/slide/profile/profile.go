// Package profile finds where the time of coding a slide goes.
package profile

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"
)

// A Report is a finished profile.
type Report struct {
	Seconds     float64 `json:"seconds"`
	Stages      []Stage `json:"stages"`
	MemoryBytes uint64  `json:"memory_bytes"` // that Go took from the system
	GPU         *GPU    `json:"gpu,omitempty"`
}

// A Stage has its time summed over the batches, of which several run at once.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// GPU is what nvidia-smi said of the whole device, ten times a second.
type GPU struct {
	Samples         int     `json:"samples"`
	MeanUtilisation float64 `json:"mean_utilisation_percent"`
	PeakMemoryMiB   float64 `json:"peak_memory_mib"`
	MeanWatts       float64 `json:"mean_watts"`
}

// A Profile is being taken. A nil one does nothing.
type Profile struct {
	start   time.Time
	stop    context.CancelFunc
	sampler sync.WaitGroup
	gpu     GPU

	mu     sync.Mutex
	stages map[string]time.Duration
}

// Start begins a profile.
func Start() *Profile {
	return &Profile{start: time.Now(), stop: func() {}, stages: map[string]time.Duration{}}
}

// Lap adds the time from *since to a stage, and moves *since on.
func (p *Profile) Lap(stage string, since *time.Time) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.stages[stage] += now.Sub(*since)
	*since = now
}

// Watch samples a GPU until Finish. Without nvidia-smi the report has no such figures.
func (p *Profile) Watch(device int) {
	if p == nil {
		return
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	command := exec.CommandContext(ctx, "nvidia-smi", "--id="+strconv.Itoa(device), "--loop-ms=100",
		"--query-gpu=utilization.gpu,memory.used,power.draw", "--format=csv,noheader,nounits")
	samples, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		return
	}
	p.sampler.Go(func() {
		for lines, g := bufio.NewScanner(samples), &p.gpu; lines.Scan(); {
			var busy, memory, watts float64
			if n, _ := fmt.Sscanf(lines.Text(), "%f, %f, %f", &busy, &memory, &watts); n >= 2 {
				g.Samples++
				g.MeanUtilisation += (busy - g.MeanUtilisation) / float64(g.Samples)
				g.MeanWatts += (watts - g.MeanWatts) / float64(g.Samples)
				g.PeakMemoryMiB = max(g.PeakMemoryMiB, memory)
			}
		}
		_ = command.Wait() // it was killed
	})
}

// Finish ends the profile.
func (p *Profile) Finish() *Report {
	if p == nil {
		return nil
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	r := &Report{Seconds: time.Since(p.start).Seconds(), MemoryBytes: memory.Sys}
	for _, name := range slices.Sorted(maps.Keys(p.stages)) {
		r.Stages = append(r.Stages, Stage{name, p.stages[name].Seconds()})
	}
	p.stop()
	if p.sampler.Wait(); p.gpu.Samples > 0 {
		r.GPU = &p.gpu
	}
	return r
}
