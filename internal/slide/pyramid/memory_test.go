package pyramid

import (
	"runtime"
	"testing"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/slidecpu"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The stated peaks for large tiles rest on this.
func TestAMachineHoldsLittleForEachPixel(t *testing.T) {
	const tile, side, most = 256, raster.Span * 256, 26
	family := raster.Family{Present: 1<<raster.FamilyTiles - 1}
	for k := range family.Tiles {
		family.Tiles[k] = imaging.Tile{Pixels: sample.Tissue(tile, tile, uint64(k))}
	}
	settings := Settings{BaseQuality: 95, Subsampling: 444, L1Quality: 50, L0Quality: 50, OutQuality: 95, MinPSNR: 30, Tile: tile}
	grid := raster.Grid{Width: side, Height: side, Tile: tile}
	before := liveBytes()
	coder := Coder{Machine: slidecpu.New(tile, 1), Version: Version2, Settings: &settings}
	families, err := coder.Encode(grid, []raster.Family{family})
	if err != nil {
		t.Fatal(err)
	}
	held := (liveBytes() - before) / (side * side)
	if t.Log(held, "bytes a pixel"); held > most || len(families[0].Groups) != Levels {
		t.Errorf("%d bytes a pixel, want at most %d; %d groups", held, most, len(families[0].Groups))
	}
	runtime.KeepAlive(coder)
	runtime.KeepAlive(family)
}
