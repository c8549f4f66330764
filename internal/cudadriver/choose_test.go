//go:build unix

package cudadriver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const gib = 1 << 30

type mockGPU struct {
	used      int64 // of 80 GiB, by other programs
	exclusive bool
	contexts  int // now
	touched   bool
}

// A mockDriver has the calls that choosing a device needs. Any other panics.
type mockDriver struct {
	binding
	gpus    []*mockGPU
	current int
}

func (*mockDriver) driverVersion() (int, error)         { return minimumVersion, nil }
func (m *mockDriver) deviceCount() (int, error)         { return len(m.gpus), nil }
func (*mockDriver) describe(int) (string, int64, error) { return "Mock", 80 * gib, nil }
func (m *mockDriver) setContext(context handle) error   { m.current = int(context); return nil }
func (m *mockDriver) releaseContext(ordinal int) error  { m.gpus[ordinal].contexts--; return nil }
func (m *mockDriver) freeMemory() (int64, error)        { return 79*gib - m.gpus[m.current].used, nil }
func (*mockDriver) loadModule(string) (handle, error)   { return 0, errors.New("out of memory") }

func (m *mockDriver) alloc(size int) (Pointer, error) {
	m.gpus[m.current].used += int64(size)
	return 1, nil
}

func (*mockDriver) free(Pointer) error { return nil }

func (m *mockDriver) retainContext(ordinal int) (handle, error) {
	m.gpus[ordinal].contexts++
	m.gpus[ordinal].touched = true
	return handle(ordinal), nil
}

func (m *mockDriver) attribute(ordinal, number int) (int, error) {
	if number == computeMode && m.gpus[ordinal].exclusive {
		return 3, nil
	}
	return map[int]int{pciBus: 0xa0 + ordinal, capabilityMajor: 9}[number], nil
}

// mock installs a driver with these GPUs and, if asked, an nvidia-smi that knows them.
func mock(t *testing.T, withSMI bool, gpus ...*mockGPU) {
	loadReal, dir := load, t.TempDir()
	load = func() (binding, error) { return &mockDriver{gpus: gpus}, nil }
	openReally := usage.open
	usage.open = map[int]int{}
	t.Cleanup(func() { load, usage.open = loadReal, openReally })
	t.Setenv("PATH", dir)
	script := "#!/bin/sh\necho '00000000:B0:00.0, [N/A]'\n"
	for ordinal, gpu := range gpus {
		script += fmt.Sprintf("echo 00000000:A%d:00.0, %d\n", ordinal, gpu.used>>20)
	}
	if withSMI {
		if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnIdleGPUIsChosen(t *testing.T) {
	for _, withSMI := range []bool{true, false} {
		training, exclusive, idle := &mockGPU{used: 30 * gib}, &mockGPU{exclusive: true}, &mockGPU{}
		mock(t, withSMI, training, exclusive, idle)
		ordinals, release, err := Choose(nil)
		if err != nil || !slices.Equal(ordinals, []int{2}) {
			t.Fatalf("chose %v, %v", ordinals, err)
		}
		if training.contexts != 0 || withSMI && training.touched || exclusive.touched {
			t.Errorf("another job's GPU was taken: %+v, %+v", training, exclusive)
		}
		idle.used = 10 * gib // by this process
		again, releaseAgain, err := Choose(nil)
		if err != nil || !slices.Equal(again, ordinals) {
			t.Fatalf("then chose %v, %v", again, err)
		}
		release()
		if releaseAgain(); idle.contexts != 0 {
			t.Errorf("%d contexts are left", idle.contexts)
		}
	}
}

func TestANamedGPUIsSharedButNeverFilled(t *testing.T) {
	shared, full := &mockGPU{used: 30 * gib}, &mockGPU{used: 80*gib - 700<<20}
	mock(t, true, shared, full)
	if _, _, err := Choose(nil); err == nil || !strings.Contains(err.Error(), "GPU 0 is in use, GPU 1 is in use") {
		t.Errorf("with none named: %v", err)
	}
	if _, _, err := Choose([]int{0, 1}); err == nil || !strings.Contains(err.Error(), "GPU 1 has only 700 MiB free") || shared.contexts != 0 || full.touched {
		t.Errorf("with both named: %v, %+v, %+v", err, shared, full)
	}
	_, release, err := Choose([]int{0})
	if err != nil {
		t.Fatal(err)
	}
	release()
}

func TestWithoutNvidiaSMIAFullGPUIsLetGo(t *testing.T) {
	full := &mockGPU{used: 79*gib - 700<<20}
	mock(t, false, full)
	if _, _, err := Choose([]int{0}); err == nil || !strings.Contains(err.Error(), "GPU 0 has only 700 MiB free") || full.contexts != 0 {
		t.Errorf("%v, %+v", err, full)
	}
}

func TestAGrowingEngineLeavesRoom(t *testing.T) {
	mock(t, false, &mockGPU{used: 79*gib - minFree})
	d, err := Open(0)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	d.LeaveRoom()
	if _, err := d.Alloc(gib); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Alloc(1); err == nil || !strings.Contains(err.Error(), "GPU 0 has only 1024 MiB free") {
		t.Errorf("taking from the last GiB: %v", err)
	}
}

func TestAFailureToLoadNamesItsCause(t *testing.T) {
	mock(t, false, &mockGPU{})
	d, err := Open(0)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	if _, err := d.Load(""); err == nil || strings.Contains(err.Error(), "capability") || !strings.Contains(err.Error(), "out of memory") {
		t.Error(err)
	}
}
