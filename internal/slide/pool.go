package slide

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/engine"
	"github.com/warp/warp/internal/slide/profile"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
)

// batchBytes bounds what a batch of several families reads.
const batchBytes = 16 << 20

// A workerPool codes batches concurrently, and outputs their results in order. A worker holds one
// of the engine's machines only to code, so a GPU stays busy while others read and write.
type workerPool struct {
	Options
	version  pyramid.Version
	settings *Settings
	engine   *engine.Engine
	workers  []worker
	profile  *profile.Profile
	closed   sync.Once
}

// A worker's buffers last from one batch to the next.
type worker struct {
	coders       chan *pyramid.Coder // the idle ones, which all workers share; never closed
	profile      *profile.Profile
	input, coded []byte
	packer       bundle.Packer
	buffer       bundle.Buffer
	out          *bufio.Writer
	since        time.Time
}

// A step processes one batch. Unless it fails it must call inOrder once, which runs its argument
// after that of every earlier batch.
type step func(w *worker, batch []int, inOrder func(func() error) error) error

func newWorkerPool(options Options, version pyramid.Version, settings *Settings, families int) (*workerPool, error) {
	p := &workerPool{Options: options, version: version, settings: settings}
	if options.Profile {
		p.profile = profile.Start()
	}
	began := time.Now()
	if err := p.start(options.Engine, families); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrEngine, err)
	}
	if p.profile.Lap("start engine", &began); p.engine.GPU != "" {
		p.profile.Watch(append(slices.Clip(options.Engine.Devices), 0)[0])
	}
	return p, nil
}

func (p *workerPool) start(options accel.Options, families int) (err error) {
	if p.engine, err = engine.Open(options, p.settings.Tile, families, p.BatchSize); err != nil {
		return err
	}
	coders := make(chan *pyramid.Coder, len(p.engine.Machines))
	for _, machine := range p.engine.Machines {
		coders <- &pyramid.Coder{Machine: machine, Version: p.version, Settings: p.settings, Profile: p.profile}
	}
	p.workers = make([]worker, p.engine.Workers)
	for i := range p.workers {
		p.workers[i] = worker{coders: coders, profile: p.profile, out: bufio.NewWriterSize(nil, 1<<20)}
	}
	return nil
}

// release starts to close the engine, which is slow on a GPU, so that other work can go on meanwhile.
func (p *workerPool) release() {
	go p.closed.Do(p.engine.Close)
}

// finish closes the engine, and adds to info, if there is one, how the work was done.
func (p *workerPool) finish(info *Info) {
	p.closed.Do(p.engine.Close)
	if report := p.profile.Finish(); info != nil {
		info.GPU, info.Profile = p.engine.GPU, report
	}
}

// run applies a step to families. size gives the bytes that each one reads. If a GPU that
// was not asked for fails, the CPU goes on from there.
func (p *workerPool) run(ctx context.Context, families []int, size func(family int) int, do step) error {
	if LimitMemory != nil {
		defer LimitMemory()()
	}
	done := 0
	for {
		err := p.runBatches(ctx, p.divide(families[done:], size), do, func(batch []int) {
			if done += len(batch); p.Progress != nil {
				p.Progress(done, len(families))
			}
		})
		if !errors.Is(err, ErrEngine) || p.Engine.Mode == accel.GPU {
			return err
		}
		if p.Engine.Notify != nil {
			p.Engine.Notify(fmt.Sprintf("continuing on the CPU: %v", err))
		}
		p.engine.Close()
		if err := p.start(accel.Options{Mode: accel.CPU}, len(families)); err != nil {
			return err
		}
	}
}

func (p *workerPool) divide(families []int, size func(int) int) (batches [][]int) {
	for len(families) > 0 {
		count, bytes := 1, size(families[0])
		for ; count < min(len(families), p.engine.Batch); count++ {
			if bytes += size(families[count]); bytes > batchBytes {
				break
			}
		}
		batches, families = append(batches, families[:count]), families[count:]
	}
	return batches
}

func (p *workerPool) runBatches(ctx context.Context, batches [][]int, do step, finished func(batch []int)) error {
	turns := make([]chan struct{}, len(batches)+1) // each is closed when the batch before has been output
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for k := range p.workers {
		w := &p.workers[k]
		group.Go(func() (err error) {
			for i := int(taken.Add(1)) - 1; i < len(batches) && err == nil; i = int(taken.Add(1)) - 1 {
				w.since = time.Now()
				err = cmp.Or(do(w, batches[i], func(output func() error) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-turns[i]:
					}
					w.lap("wait for turn")
					if err := output(); err != nil {
						return err
					}
					finished(batches[i])
					close(turns[i+1])
					return nil
				}), ctx.Err())
				w.lap("write")
			}
			return err
		})
	}
	return group.Wait()
}

func (w *worker) lap(stage string) { w.profile.Lap(stage, &w.since) }

// code lends work an idle coder. What that returns is valid until the worker's next batch.
func code[T any](w *worker, work func(*pyramid.Coder) (T, error)) (T, error) {
	c := <-w.coders
	w.lap("wait for engine")
	c.Data = w.coded
	result, err := work(c)
	w.coded, w.since = c.Data, time.Now()
	w.coders <- c
	return result, err
}

func (w *worker) load(image *raster.Tiled, batch []int) (inputs []raster.Family, err error) {
	inputs, w.input = make([]raster.Family, len(batch)), room(w.input, batch, loadSize(image))
	for i := 0; i < len(batch) && err == nil; i++ {
		inputs[i], err = image.Load(batch[i], &w.input)
	}
	w.lap("read")
	return inputs, err
}

// room returns an empty buffer that holds what a batch reads.
func room(buffer []byte, batch []int, size func(family int) int) []byte {
	bytes := 0
	for _, family := range batch {
		bytes += size(family)
	}
	if bytes > cap(buffer) {
		return make([]byte, 0, bytes+bytes/4)
	}
	return buffer[:0]
}

func loadSize(image *raster.Tiled) func(family int) int {
	return func(family int) int {
		_, bytes := image.Measure(family)
		return bytes
	}
}
