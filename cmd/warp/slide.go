package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warp/warp/internal/slide"
)

func slideCommand(out *output) *cobra.Command {
	command := &cobra.Command{
		Use:   "slide",
		Short: "Code whole-slide images as lossy residual pyramids, and rebuild them",
		Example: `  warp slide encode scan.svs --out scan.wslide --report scan.html
  warp slide decode scan.wslide --out scan.warp.tiff`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(slideEncodeCommand(out), slideDecodeCommand(out), slideInfoCommand(out))
	return command
}

// A slideJob is one run of slide encode or slide decode.
type slideJob struct {
	drafts
	options                  slide.Options
	output                   string
	manifest, report, images string
	version                  int
	deidentify               bool
	tags                     string
}

func (j *slideJob) command(out *output, use, short, verb string, run func(ctx context.Context, input string) (*slide.Info, error)) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if j.output == "" || j.output == "-" {
				return usagef("give the path of the output with --out")
			}
			defer j.discard()
			j.options.Progress = out.slideProgress()
			info, err := run(command.Context(), args[0])
			if err == nil && info.Profile != nil {
				err = j.writeProfile(info)
			}
			if err == nil {
				err = j.commit()
			}
			if err != nil {
				return fmt.Errorf("cannot %s %q: %w", verb, args[0], err)
			}
			out.slideSummary(j.output, info)
			return nil
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVarP(&j.output, "out", "o", "", "write to `PATH`")
	return command
}

func slideEncodeCommand(out *output) *cobra.Command {
	job, codec := new(slideJob), newSlideFlags()
	command := job.command(out, "encode INPUT --out FILE.wslide", "Code a slide, a DICOM series' folder or an image into a bundle", "encode",
		func(ctx context.Context, input string) (*slide.Info, error) { return job.encode(ctx, input, codec) })
	flags := command.Flags()
	flags.AddFlagSet(codec.FlagSet)
	flags.BoolVar(&job.deidentify, "deidentify", false, "leave out the label, the macro image and identifying fields")
	addTagsFlag(flags, &job.tags)
	flags.IntVar(&job.version, "bundle-version", 2, "the bundle's `VERSION`: 2, or 1 for an older warp to decode")
	flags.StringVar(&job.report, "report", "", "write a thumbnail, an error map and the worst tiles to `FILE.html`")
	flags.StringVar(&job.manifest, "manifest", "", "write each tile's size and quality to `FILE.json`")
	flags.StringVar(&job.images, "debug-images", "", "write each family's images at each step into `DIR`")
	addSlideRunFlags(flags, &job.options, &job.overwrite, out)
	return command
}

func (j *slideJob) encode(ctx context.Context, input string, codec *slideFlags) (*slide.Info, error) {
	settings, err := codec.resolve()
	if err != nil {
		return nil, err
	}
	if j.version != 1 && j.version != 2 {
		return nil, usagef("--bundle-version must be 1 or 2, not %d", j.version)
	}
	if j.inputs, err = slidePaths(input); err != nil {
		return nil, err
	}
	source, err := slide.Open(j.inputs, settings)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if j.version == 1 {
		source.UseVersion1()
	}
	if j.deidentify {
		if err := source.Deidentify(); err != nil {
			return nil, err
		}
	}
	if err := j.setTags(source.SetTags, source.Path); err != nil {
		return nil, err
	}
	var bundle io.Writer
	extras := slide.Extras{DebugImages: j.images}
	for to, path := range map[*io.Writer]string{&bundle: j.output, &extras.Manifest: j.manifest, &extras.Report: j.report} {
		if path == "" {
			continue
		}
		if *to, err = j.createPath(path); err != nil {
			return nil, err
		}
	}
	return source.Encode(ctx, bundle, j.options, extras)
}

// setTags reads the table of --dicom-tags, and gives it to set.
func (j *slideJob) setTags(set func(*slide.Tags, string, func(string)) error, input string) error {
	tags, err := slide.ReadTags(j.tags)
	if err != nil {
		return usagef("%w", err)
	}
	path, err := filepath.Abs(input)
	if err != nil {
		return err
	}
	return set(tags, filepath.ToSlash(path), j.options.Engine.Notify)
}

func slideDecodeCommand(out *output) *cobra.Command {
	job := new(slideJob)
	var format string
	var quality int
	command := job.command(out, "decode FILE.wslide --out PATH", "Rebuild a slide that viewers open from a bundle", "decode",
		func(ctx context.Context, input string) (*slide.Info, error) {
			return job.decode(ctx, input, strings.ToLower(strings.TrimSpace(format)), quality)
		})
	flags := command.Flags()
	flags.StringVar(&format, "format", "tiff", "the `FORMAT`: tiff for one file, dicom for a folder, or same for dicom if the source was")
	addTagsFlag(flags, &job.tags)
	flags.IntVar(&quality, "out-quality", 0, "JPEG `QUALITY` of the tiles (default: what the bundle's figures were measured for)")
	addSlideRunFlags(flags, &job.options, &job.overwrite, out)
	return command
}

func (j *slideJob) decode(ctx context.Context, input, format string, quality int) (*slide.Info, error) {
	if format != "tiff" && format != "dicom" && format != "same" {
		return nil, usagef("unknown format %q: choose tiff or dicom, or same", format)
	}
	if format == "tiff" && j.tags != "" {
		return nil, usagef("--dicom-tags needs --format dicom or same")
	}
	if quality < 0 || quality > 100 {
		return nil, usagef("--out-quality must be from 1 to 100, not %d", quality)
	}
	file, bundle, err := openBundle(input)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if j.inputs = []string{input}; quality > 0 {
		bundle.OutQuality = quality
	}
	if bundle.Format(format) == "tiff" {
		tiff, err := j.createPath(j.output)
		if err != nil {
			return nil, err
		}
		return bundle.WriteTIFF(ctx, tiff, j.options)
	}
	if err := j.setTags(bundle.SetTags, input); err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(j.output); len(entries) > 0 && !j.overwrite {
		return nil, fmt.Errorf("%q is not empty; --overwrite writes the series there all the same", j.output)
	}
	if err := os.MkdirAll(j.output, 0o777); err != nil {
		return nil, err
	}
	scratch, err := j.create(j.output, "")
	if err != nil {
		return nil, err
	}
	return bundle.WriteDICOM(ctx, scratch, func(name string) (io.Writer, error) { return j.create(j.output, name) }, j.options)
}

func openBundle(path string) (*os.File, *slide.Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	bundle, err := slide.OpenBundle(file)
	if err != nil {
		file.Close()
	}
	return file, bundle, err
}

func slideInfoCommand(out *output) *cobra.Command {
	command := &cobra.Command{
		Use:   "info FILE.wslide",
		Short: "Verify a bundle, and show its size, settings and quality",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var info *slide.Info
			file, bundle, err := openBundle(args[0])
			if err == nil {
				defer file.Close()
				info, err = bundle.Verify(command.Context())
			}
			if err != nil {
				return fmt.Errorf("cannot read %q: %w", args[0], err)
			}
			if out.emit(slideEvent{"slide", args[0], true, "", info}); !out.json {
				fmt.Println(describeSlide(filepath.Base(args[0]), info))
			}
			return nil
		},
	}
	command.Flags().BoolVar(&out.json, "json", false, "write the summary as JSON")
	return command
}
