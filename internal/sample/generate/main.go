// Generate writes a file of sample data, using all cores.
//
//	generate weights|text|random|slide SIZE SEED FILE
//	generate step SIZE SEED NEXT BASE
//
// SIZE may have a unit, as in 4GiB.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/sample"
)

// Each part of the file has its own seed, so the result does not depend on the core count.
const partSize = 1 << 20

var kinds = map[string]func([]byte, uint64){"weights": sample.Weights, "text": sample.Text, "random": sample.Random}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	step := len(args) == 5 && strings.EqualFold(args[0], "step")
	if len(args) != 4 && !step {
		return errors.New("usage: generate weights|text|random|slide SIZE SEED FILE, or generate step SIZE SEED NEXT BASE")
	}
	fill, ok := kinds[strings.ToLower(args[0])]
	slide := strings.EqualFold(args[0], "slide")
	if !ok && !step && !slide {
		return fmt.Errorf("unknown kind %q: choose weights, text, random or slide", args[0])
	}
	size, err := humanize.ParseBytes(args[1])
	if err != nil {
		return fmt.Errorf("size %q: %w", args[1], err)
	}
	seed, err := strconv.ParseUint(args[2], 10, 32)
	if err != nil {
		return fmt.Errorf("seed: %w", err)
	}
	if step {
		return writeStep(size, seed, args[3], args[4])
	}
	if slide {
		return writeSlide(size, seed, args[3])
	}
	file, err := os.Create(args[3])
	if err != nil {
		return err
	}
	var group errgroup.Group
	workers := uint64(runtime.GOMAXPROCS(0))
	for first := range workers {
		group.Go(func() error {
			buffer := make([]byte, partSize)
			for i := first; i*partSize < size; i += workers {
				part := buffer[:min(partSize, size-i*partSize)]
				fill(part, seed<<32+i)
				if _, err := file.WriteAt(part, int64(i*partSize)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), file.Close())
}
