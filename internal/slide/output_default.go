//go:build !linux

package slide

import (
	"os"

	"github.com/warp/warp/internal/slide/raster"
)

func inMemory(*os.File) bool { return false }

func writeMapped(*os.File, int64, []raster.Tile) bool { return false }
