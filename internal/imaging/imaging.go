// Package imaging is the contract between slide, which plans a pyramid, and accel, whose
// engines compute it. Every engine gives the same bytes; docs/slide-bundle.md has the arithmetic.
package imaging

import (
	"image"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
)

// A Stack is a machine's memory for one square image of each family in a batch. Its tiles
// are numbered row by row, and on from one image to the next.
type Stack struct {
	Handle   uint64
	Span     int // in tiles
	Channels int
}

// A Tile is one tile of a stack with its content: a JPEG of the tile's size and the stack's
// channels, or else the pixels of a planar.New image, or else nothing, which is white.
type Tile struct {
	Number int
	JPEG   *jpeg.File
	Pixels planar.Image
}

// A Region is the top left part of a tile.
type Region struct {
	Tile, Width, Height int32
}

// SSIMUnit is an SSIM of 1 in a Score.
const SSIMUnit = 1 << 16

// A Score compares a region of two colour images.
type Score struct {
	SquaredError int64 // over all samples
	SSIM         int64 // summed over the channels and the 8×8 windows at every fourth pixel
}

// FamilySlots is how many slots a machine has for each family. A slot holds the quantised
// coefficients of one tile. Slots are numbered through the batch.
const FamilySlots = 22

// Quantising is the work of Quantise. Each field from Prediction on may be nil.
type Quantising struct {
	Source Stack
	Tiles  []int32
	Format *jpeg.Format
	// With a Prediction, what is quantised is the residual Source − Prediction + 128: in luma, if
	// the format is grey. Only a residual may be grey.
	Prediction *Stack

	Decoded  *Stack  // gets what a decoder makes of each tile; it may be Source or Prediction
	Residual *Stack  // gets the same without the prediction added
	Slots    []int32 // get the coefficients, one for each tile
	Files    *[]byte // has the JPEG files appended; without Slots, this overwrites any slot
}

// A Part is some tiles of a stack.
type Part struct {
	Source Stack
	Tiles  []int32
}

// A Group is the slots that share a context model, and their formats.
type Group struct {
	Slots   []int32
	Formats []*jpeg.Format
	Data    []byte
}

// RefineSteps is the number of gradient steps in Refine.
const RefineSteps = 100

// A Machine works on a batch of families. It is for one goroutine at a time. After a failure
// its results mean nothing, and Wait reports the cause.
type Machine interface {
	NewStack(span, channels int) Stack
	// Begin sets the number of families in the batch.
	Begin(families int)

	// Load returns the index of a tile whose JPEG does not decode, or -1. It overwrites any slot.
	Load(dst Stack, tiles []Tile) int
	// Extend replicates the edges of each image's top left part, of the given size, over the rest.
	Extend(s Stack, sizes []image.Point)
	// Read returns an image, which is valid until the next call.
	Read(s Stack, family int) planar.Image

	// Halve downsamples with Lanczos3, and Double upsamples bilinearly.
	Halve(dst, src Stack)
	Double(dst, src Stack)
	// Refine moves s by at most maxDelta levels, so that its Double comes nearer to target.
	Refine(s, target Stack, maxDelta int)
	// Sharpen takes its amount in 256ths.
	Sharpen(dst, src Stack, amount int)

	// Add adds residual − 128 to dst.
	Add(dst, residual Stack, tiles []int32)

	// Quantise returns the size of each file, if those are asked for.
	Quantise(q Quantising) []int
	// Files appends the JPEG files of at most 16 colour tiles a family to data, and returns the size
	// of each too. A GPU takes about as long for several parts as for one. It overwrites any slot.
	Files(data []byte, format *jpeg.Format, parts []Part) ([]byte, []int)
	// Restore decodes slots in colour into tiles. With a prediction, which may be dst, they are residuals.
	Restore(dst Stack, prediction *Stack, tiles, slots []int32, format *jpeg.Format)
	// Compress appends each group's coefficients to data, as package coef codes them, and returns
	// the size of each too. It overwrites any stack.
	Compress(data []byte, groups []Group) ([]byte, []int)
	// Decompress fills each group's slots from its Data, and returns the index of a malformed one, or -1.
	// It overwrites any stack.
	Decompress(groups []Group) int

	Compare(a, b Stack, regions []Region) []Score

	// Wait returns once all work is done.
	Wait() error
}
