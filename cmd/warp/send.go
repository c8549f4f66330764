package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warp/warp/transfer"
)

func sendCommand(out *output) *cobra.Command {
	options := transfer.SendOptions{Stream: os.Stdin, Far: &transfer.ReceiveOptions{}}
	var checksums string
	var far farFlags
	var fleet fleetFlags
	slides := newSlideFlags()
	command := &cobra.Command{
		Use:        "send PATH...",
		SuggestFor: []string{"push", "put", "upload", "cp", "copy"},
		Short:      "Send files, directories or standard input",
		Example: `  warp send model.safetensors
  warp send data/ --exclude '*.tmp' --limit 50M
  warp send checkpoints/ --to gpu-box:/data
  warp send step-101.safetensors --base step-100.safetensors --to gpu-box:/data
  warp send model/ --to 'node[01-16]:/models'
  tar c data | warp send - --name data.tar`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			paths, err := readSources(paths, &options)
			if err != nil {
				return err
			}
			if options.To, options.Hosts, err = fleet.places(); err != nil {
				return err
			}
			out.destination, options.PeerEnded = options.To, out.peerEnded
			if err := cmp.Or(far.apply(&options.Options, fleet.sshFlag(), out), slides.apply(&options)); err != nil {
				return err
			}
			options.Ready = func(ready transfer.Ready) { out.ready(ready, &options.Options, "receive") }
			return out.transfer("sent", checksums, &options.Options, func() (transfer.Summary, error) {
				return transfer.Send(command.Context(), paths, options)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.StreamName, "name", "", "the `NAME` under which standard input arrives (default stdin)")
	flags.StringVar(&options.As, "as", "", "the `NAME` under which the one path arrives")
	addSenderFlags(flags, &options)
	addListingFlags(flags, &options.Options, out)
	addSenderBaseFlag(flags, &options.Base)
	addChecksumsFlag(flags, &checksums)
	addCommonFlags(flags, &options.Options, out)
	fleet.add(flags, &options)
	far = addFarFlags(flags, &options.Options, &options.Far.Options, func(flags *pflag.FlagSet) {
		addReceiverFlags(flags, options.Far)
		addRemoteBaseFlag(flags, &options.Far.Base)
	})
	slides.addToSend(flags)
	addTagsFlag(flags, &options.DICOMTags)
	addBatchFlag(flags, &options.SlideBatch)
	command.SetFlagErrorFunc(hintAtFlag)
	return command
}

// addSenderFlags adds the flags that concern the sender, which `receive --from` takes too.
func addSenderFlags(flags *pflag.FlagSet, options *transfer.SendOptions) {
	addSelectionFlags(flags, options)
	flags.BoolVar(&options.FollowLinks, "follow-links", false, "send what symbolic links point to")
	flags.BoolVar(&options.Growing, "growing", false, "send a file that is being appended to, such as a log, as far as it stood")
	flags.StringVar(&options.Codec, "codec", "auto", "the `CODEC`: auto, none, huffman, rans, lz4, zstd or jpeg")
	flags.Func("limit", "send at most `RATE` on the wire: 50M, 50MiB, 400Mbit", func(text string) (err error) {
		options.Limit, err = parseRate(text)
		return err
	})
}
