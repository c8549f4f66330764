package slide

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
const batchBytes = 32 << 20

// A crew is an engine with a worker on each of its machines. Batches are coded side by side,
// and take turns to hand over their results in order.
type crew struct {
	Options
	settings *Settings
	engine   *engine.Engine
	workers  []*worker
	profile  *profile.Profile
}

// A worker's buffers last from one batch to the next.
type worker struct {
	pyramid.Coder
	input  []byte
	packer bundle.Packer
	out    *bufio.Writer
	since  time.Time
}

// A step takes one batch. It must call inTurn once, unless it fails.
type step func(w *worker, batch []int, inTurn func(func() error) error) error

func newCrew(options Options, settings *Settings, families int) (*crew, error) {
	c := &crew{Options: options, settings: settings}
	if options.Profile {
		c.profile = profile.Start()
	}
	start := time.Now()
	if err := c.hire(options.Engine, families); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrEngine, err)
	}
	if c.profile.Lap("start engine", &start); c.engine.GPU != "" {
		c.profile.Watch(append(slices.Clip(options.Engine.Devices), 0)[0])
	}
	return c, nil
}

func (c *crew) hire(options accel.Options, families int) (err error) {
	if c.engine, err = engine.Open(options, c.settings.Tile, families, c.BatchSize); err != nil {
		return err
	}
	c.workers = nil
	// The collector allows as much garbage as there is memory in use, so reserve no more than is needed.
	input := min(batchBytes, c.engine.Batch*raster.FamilyTiles*4*c.settings.Tile*c.settings.Tile)
	for _, machine := range c.engine.Machines {
		coder := pyramid.Coder{Machine: machine, Settings: c.settings, Profile: c.profile}
		c.workers = append(c.workers, &worker{Coder: coder, input: make([]byte, 0, input), out: bufio.NewWriterSize(nil, 1<<20)})
	}
	return nil
}

// finish releases the engine, and adds to info, if there is one, how the work was done.
func (c *crew) finish(info *Info) {
	c.engine.Close()
	if report := c.profile.Finish(); info != nil {
		info.GPU, info.Profile = c.engine.GPU, report
	}
}

// run takes families through a step. size gives the bytes that each one reads. If a GPU that
// was not asked for fails, the CPU goes on from there.
func (c *crew) run(ctx context.Context, families []int, size func(family int) int, do step) error {
	done := 0
	for {
		err := c.runBatches(ctx, c.divide(families[done:], size), do, func(batch []int) {
			if done += len(batch); c.Progress != nil {
				c.Progress(done, len(families))
			}
		})
		if !errors.Is(err, ErrEngine) || c.Engine.Mode == accel.GPU {
			return err
		}
		if c.Engine.Notify != nil {
			c.Engine.Notify(fmt.Sprintf("continuing on the CPU: %v", err))
		}
		c.engine.Close()
		if err := c.hire(accel.Options{Mode: accel.CPU}, len(families)); err != nil {
			return err
		}
	}
}

func (c *crew) divide(families []int, size func(int) int) (batches [][]int) {
	for len(families) > 0 {
		count, bytes := 1, size(families[0])
		for ; count < min(len(families), c.engine.Batch); count++ {
			if bytes += size(families[count]); bytes > batchBytes {
				break
			}
		}
		batches, families = append(batches, families[:count]), families[count:]
	}
	return batches
}

func (c *crew) runBatches(ctx context.Context, batches [][]int, do step, finished func(batch []int)) error {
	turns := make([]chan struct{}, len(batches)+1) // each is closed when the batch before has had its turn
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	close(turns[0])
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range c.workers {
		group.Go(func() (err error) {
			for i := int(taken.Add(1)) - 1; i < len(batches) && err == nil; i = int(taken.Add(1)) - 1 {
				w.since = time.Now()
				err = cmp.Or(do(w, batches[i], func(handOver func() error) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-turns[i]:
					}
					w.lap("wait for turn")
					if err := handOver(); err != nil {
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

func (w *worker) lap(stage string) { w.Profile.Lap(stage, &w.since) }

func (w *worker) load(image *raster.Tiled, batch []int) (inputs []raster.Family, err error) {
	inputs, w.input = make([]raster.Family, len(batch)), w.input[:0]
	for i := 0; i < len(batch) && err == nil; i++ {
		inputs[i], err = image.Load(batch[i], &w.input)
	}
	w.lap("read")
	return inputs, err
}

func loadSize(image *raster.Tiled) func(family int) int {
	return func(family int) int {
		_, bytes := image.Survey(family)
		return bytes
	}
}
