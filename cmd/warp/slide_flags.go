package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer"
)

// slideFlags are the codec's settings, which send and slide encode share.
type slideFlags struct {
	*pflag.FlagSet
	settings   slide.Settings
	residual   int
	wanted     bool // send has --slide
	deidentify bool
	exclude    []string
}

func newSlideFlags() *slideFlags {
	f := &slideFlags{FlagSet: pflag.NewFlagSet("", pflag.ContinueOnError), settings: slide.DefaultSettings()}
	s := &f.settings
	f.SortFlags = false
	f.IntVar(&s.BaseQuality, "baseq", s.BaseQuality, "`QUALITY` of the quarter-size level L2")
	f.Func("subsamp", "chroma `SAMPLING` of L2: 444 or 420 (default 444)", func(text string) (err error) {
		if s.Subsampling, err = strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(text), ":", "")); err != nil {
			return errors.New("give 444 or 420")
		}
		return nil
	})
	f.IntVar(&f.residual, "resq", s.L0Quality, "`QUALITY` of the residuals of L1 and L0")
	f.IntVar(&s.L1Quality, "l1q", 0, "`QUALITY` of the half-size level's residuals (default --resq)")
	f.IntVar(&s.L0Quality, "l0q", 0, "`QUALITY` of the full-size level's residuals (default --resq)")
	f.Func("l2resq", "`QUALITY` of a residual on L2, or 0 for none (default 0)", func(text string) (err error) {
		if s.L2Quality, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || s.L2Quality < 0 {
			return errors.New("give a number from 0 to 100")
		}
		return nil
	})
	f.BoolVar(&s.Refine, "optl2", false, "refine L2 so that it predicts L1 better")
	f.IntVar(&s.MaxDelta, "max-delta", s.MaxDelta, "the most `LEVELS` by which --optl2 moves a sample")
	f.Float64Var(&s.Sharpen, "sharpen", 0, "sharpen L2 by this `AMOUNT` after decoding it")
	f.BoolVar(&s.SaveSharpened, "save-sharpened", false, "sharpen L2 before storing it instead")
	f.Func("min-psnr", "lift every tile to this RGB PSNR in `DB`, at most 50", func(text string) (err error) {
		number := strings.TrimSuffix(strings.ToLower(strings.Join(strings.Fields(text), "")), "db")
		if s.MinPSNR, err = strconv.ParseFloat(number, 64); err != nil {
			return errors.New("give decibels, such as 35")
		}
		return nil
	})
	f.IntVar(&s.OutQuality, "out-quality", s.OutQuality, "JPEG `QUALITY` of the rebuilt slide's tiles")
	f.IntVar(&s.Tile, "tile", s.Tile, "tile size in `PIXELS` for plain images: a multiple of 16 up to 1024")
	f.IntVar(&s.MaxFamilies, "max-parents", 0, "code only the first `N` families with data, for a trial")
	return f
}

func (f *slideFlags) resolve() (slide.Settings, error) {
	s := f.settings
	if f.residual < 1 || f.residual > 100 {
		return s, usagef("--resq must be from 1 to 100, not %d", f.residual)
	}
	if !f.Changed("l1q") {
		s.L1Quality = f.residual
	}
	if !f.Changed("l0q") {
		s.L0Quality = f.residual
	}
	if err := s.Check(); err != nil {
		return s, usagef("%w", err)
	}
	return s, nil
}

func (f *slideFlags) addToSend(flags *pflag.FlagSet) {
	flags.BoolVar(&f.wanted, "slide", false, "send slides and images as lossy pyramids, under other names")
	flags.BoolVar(&f.deidentify, "deidentify", false, "leave out slides' labels, macro images and identifying fields, and any file that cannot be cleaned")
	f.StringArrayVar(&f.exclude, "slide-exclude", nil, "send the images that match `GLOB` unchanged; may be repeated")
	f.VisitAll(func(flag *pflag.Flag) { flag.Usage = "with --slide: " + flag.Usage })
	flags.AddFlagSet(f.FlagSet)
}

func (f *slideFlags) apply(options *transfer.SendOptions) (err error) {
	if options.Deidentify, options.SlideExclude = f.deidentify, f.exclude; f.wanted {
		settings, err := f.resolve()
		options.Slide = &settings
		return err
	}
	f.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = usagef("--%s tunes --slide, which is not given", flag.Name)
		}
	})
	return err
}

func addTagsFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "dicom-tags", "", "take patient, accession and container identifiers for DICOM output from the table in `FILE`, a row a slide")
}

func addBatchFlag(flags *pflag.FlagSet, size *int) {
	flags.Func("batch-size", "code `N` slide families at once on a GPU, as far as memory allows (default 64)", func(text string) (err error) {
		const most = 2048 // a launch takes at most 65,535 tiles
		if *size, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || *size < 1 || *size > most {
			return errors.New("give a number from 1 to 2048")
		}
		return nil
	})
}

// addSlideRunFlags adds what slide encode and slide decode share.
func addSlideRunFlags(flags *pflag.FlagSet, options *slide.Options, overwrite *bool, out *output) {
	flags.Func("engine", "the `ENGINE` that does the work: auto, cpu or gpu (default auto)", func(text string) (err error) {
		options.Engine.Mode, err = accel.ParseMode(text)
		return err
	})
	flags.Func("device", "use the GPUs with these `NUMBERS`, such as 0,1", func(text string) (err error) {
		options.Engine.Devices, err = parseDevices(text)
		return err
	})
	options.Engine.Notify = out.notice
	addBatchFlag(flags, &options.BatchSize)
	flags.BoolVar(&options.Profile, "profile", false, "show the time by stage, and write timing_report.json beside the output")
	flags.BoolVar(overwrite, "overwrite", false, "replace the output if it exists")
	flags.BoolVar(&out.json, "json", false, "write the summary as JSON")
	flags.BoolVarP(&out.quiet, "quiet", "q", false, "print only errors and the loss")
}
