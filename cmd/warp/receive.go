package main

import (
	"cmp"
	"context"
	"os"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/warp/warp/transfer"
)

func receiveCommand(out *output) *cobra.Command {
	options := transfer.ReceiveOptions{Far: &transfer.SendOptions{}}
	var far farFlags
	var destination, checksums string
	var yes bool
	slides := newSlideFlags()
	command := &cobra.Command{
		Use:        "receive [CODE]",
		SuggestFor: []string{"recv", "get", "pull", "fetch", "download"},
		Short:      "Receive what another host sends",
		Example: `  warp receive 123456-lemon-otter-piano-zebra-cloud
  warp receive --from gpu-box:runs/42 --out /data
  warp receive --listen :9277 --out /data --overwrite
  warp receive --connect HOST --out - | tar x`,
		RunE: func(command *cobra.Command, words []string) (err error) {
			if destination == "/dev/stdout" {
				destination = "-"
			}
			if out.destination = describeDestination(destination); destination == "-" {
				options.Stream, out.events = os.Stdout, os.Stderr
			}
			if err := cmp.Or(far.apply(&options.Options, "from", out), slides.apply(options.Far)); err != nil {
				return err
			}
			bySSH := len(options.From) > 0
			options.Limit = options.Far.Limit
			if bySSH && len(words) > 0 {
				return usagef("--from needs no code; name the destination with --out")
			}
			if len(words) > 0 && looksRemote(words[0]) && options.Listen+options.Connect+options.Relay == "" && !unicode.IsDigit(rune(words[0][0])) {
				return usagef("%q is no code; to fetch it through ssh, write --from %s", words[0], shellquote.Join(words[0]))
			}
			if len(words) > 0 {
				options.Code = strings.Join(words, "-")
			}
			if options.Code == "" && !bySSH {
				if options.Code, err = askForCode(command.Context(), out); err != nil {
					return err
				}
			}
			if !yes && !bySSH && term.IsTerminal(int(os.Stdin.Fd())) {
				options.ConfirmOffer = func(offer transfer.Offer) bool { return confirm(command.Context(), out, offer) }
			}
			options.Ready = func(ready transfer.Ready) { out.ready(ready, &options.Options, "send PATH") }
			return out.transfer("received", checksums, &options.Options, func() (transfer.Summary, error) {
				return transfer.Receive(command.Context(), destination, options)
			})
		},
	}
	flags := command.Flags()
	flags.StringVarP(&destination, "out", "o", ".", "store in `DIR`, or write to standard output with -")
	addReceiverFlags(flags, &options)
	addBaseFlag(flags, &options.Base, "the `PATH` at which this host has the sender's base")
	flags.BoolVarP(&yes, "yes", "y", false, "accept without asking")
	addTagsFlag(flags, &options.DICOMTags)
	addBatchFlag(flags, &options.SlideBatch)
	addListingFlags(flags, &options.Options, out)
	addChecksumsFlag(flags, &checksums)
	addCommonFlags(flags, &options.Options, out)
	flags.StringArrayVar(&options.From, "from", nil, "start the sender through ssh, to send `[USER@]HOST:PATH`; may be repeated")
	far = addFarFlags(flags, &options.Options, &options.Far.Options, func(flags *pflag.FlagSet) {
		addSenderFlags(flags, options.Far)
		addRemoteBaseFlag(flags, &options.Far.Base)
		slides.addToSend(flags)
	})
	flags.Lookup("limit").Usage = "forward at most `RATE` to the sender's other receivers; with --from, the sender's limit"
	command.SetFlagErrorFunc(hintAtFlag)
	return command
}

// addReceiverFlags adds the flags that concern the receiver, which `send --to` takes too.
func addReceiverFlags(flags *pflag.FlagSet, options *transfer.ReceiveOptions) {
	flags.BoolVar(&options.Overwrite, "overwrite", false, "replace files that differ")
	addAtomicFlag(flags, &options.Atomic)
	flags.StringVar(&options.SlideFormat, "slide-format", "tiff", "the `FORMAT` in which slides arrive: tiff, dicom, same or bundle")
}

func askForCode(ctx context.Context, out *output) (string, error) {
	code := out.ask(ctx, "Code: ")
	if code == "" {
		return "", usagef("give the code that the sender shows, in WARP_CODE or as an argument")
	}
	return code, nil
}
