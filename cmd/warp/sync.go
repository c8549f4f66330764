package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/transfer"
)

func syncCommand(out *output) *cobra.Command {
	var options transfer.SyncOptions
	options.Far = &transfer.ReceiveOptions{}
	var checksums string
	var fleet fleetFlags
	command := &cobra.Command{
		Use:        "sync SRC DEST",
		SuggestFor: []string{"mirror", "rsync", "cp", "copy"},
		Short:      "Make DEST a mirror of SRC, on this host or through ssh",
		Example: `  warp sync llama gpu-box:models/llama
  warp sync gpu-box:runs/42 runs/42 --exclude '*.tmp'
  warp sync data /backup/data --delete --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if slices.Contains(args, "-") {
				return errors.New("a sync takes no stream: use `warp send -` or `warp receive --out -`, or write ./- for that very name")
			}
			if len(args) != 2 && (len(args) != 1 || len(fleet.hostFiles) == 0) {
				return fmt.Errorf("give one SRC and one DEST, each a local path or [USER@]HOST:PATH, not %s", plural(int64(len(args)), "path", "paths"))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if command.Flags().Changed("shard") && options.Shard == "" {
				return usagef("--shard is empty: write I/N, or auto")
			}
			if options.PeerEnded = out.peerEnded; len(fleet.hostFiles) > 0 {
				fleet.to = args[1:]
				if _, options.Hosts, err = fleet.places(); err != nil {
					return err
				}
				args = []string{args[0], options.Hosts[0]}
			}
			for i, arg := range args {
				if !ssh.IsTarget(arg) {
					args[i] = localPath(arg)
				}
			}
			out.bySSH, out.destination = true, args[1]
			options.Verify = options.Verify || checksums != "" // an assumed file has no checksum
			return out.transfer("synced", checksums, &options.Options, func() (transfer.Summary, error) {
				return transfer.Sync(command.Context(), args[0], args[1], options)
			})
		},
	}
	flags := command.Flags()
	addMirrorFlags(flags, &options)
	fleet.addHosts(flags, "DEST")
	flags.StringVar(&options.Shard, "shard", "", "copy only share `I/N` of the files, counted from 0; auto asks Slurm or Kubernetes")
	addListingFlags(flags, &options.Options, out)
	addSenderFlags(flags, &options.SendOptions)
	addBaseFlag(flags, &options.Base, "the `PATH` on this host of an earlier version that both hosts have, to send differences from")
	addChecksumsFlag(flags, &checksums)
	addFarFlags(flags, &options.Options, &options.Far.Options, func(flags *pflag.FlagSet) { addRemoteBaseFlag(flags, &options.Far.Base) })

	common := &pflag.FlagSet{}
	addCommonFlags(common, &options.Options, out)
	common.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "listen" && flag.Name != "connect" && flag.Name != "relay" {
			flags.AddFlag(flag)
		}
	})
	command.SetFlagErrorFunc(hintAtFlag)
	return command
}

func addMirrorFlags(flags *pflag.FlagSet, options *transfer.SyncOptions) {
	flags.BoolVar(&options.Delete, "delete", false, "remove what SRC lacks, unless it is excluded")
	flags.Func("max-delete", "refuse to start if more than `N` entries would be removed", func(text string) error {
		count, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "").Replace(withoutBlanks(text)), 10, 64)
		if options.MaxDelete = &count; err != nil || count < 0 {
			return errors.New("give a count from 0 up")
		}
		return nil
	})
	flags.BoolVar(&options.Verify, "verify", false, "compare every file by content, not by size and time")
	addAtomicFlag(flags, &options.Atomic)
	flags.BoolVar(&options.Owners, "owners", false, "keep owners and groups")
	flags.BoolVar(&options.Xattrs, "xattrs", false, "keep extended attributes and POSIX ACLs")
	flags.Func("chmod", "change the modes as `MODE` says: go-w, or D755,F644", func(text string) error {
		options.Chmod += "," + text
		return nil
	})
}

func addListingFlags(flags *pflag.FlagSet, options *transfer.Options, out *output) {
	flags.BoolVarP(&options.DryRun, "dry-run", "n", false, "list what would change, and write nothing")
	flags.BoolVarP(&out.listChanges, "verbose", "v", false, "list what changes")
}

func addAtomicFlag(flags *pflag.FlagSet, atomic *bool) {
	flags.BoolVar(atomic, "atomic", false, "let the new tree appear whole or not at all")
}
