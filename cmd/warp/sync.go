package main

import (
	"errors"
	"fmt"
	"os"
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
		Use:   "sync SRC DEST",
		Short: "Make DEST a mirror of SRC, on this host or through ssh",
		Example: `  warp sync llama gpu-box:models/llama
  warp sync gpu-box:runs/42 runs/42 --exclude '*.tmp'
  warp sync data /backup/data --delete --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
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
				args[1] = options.Hosts[0]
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
	addDryRunFlag(flags, &options.Options)
	flags.BoolVarP(&out.listChanges, "verbose", "v", false, "list what is added, updated, renamed and deleted")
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
	command.SetFlagErrorFunc(hintAtRsyncFlags)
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

func addDryRunFlag(flags *pflag.FlagSet, options *transfer.Options) {
	flags.BoolVarP(&options.DryRun, "dry-run", "n", false, "list what would change, and write nothing")
}

func addAtomicFlag(flags *pflag.FlagSet, atomic *bool) {
	flags.BoolVar(atomic, "atomic", false, "let the new tree appear whole or not at all")
}

// rsyncFlags says what became of the flags that people bring from rsync.
var rsyncFlags = []struct{ names, hint string }{
	{"a r l p t H S z P h archive recursive links perms times hard-links sparse compress partial progress stats human-readable", "warp does that anyway"},
	{"c checksum", "here it is --verify"},
	{"e rsh", "here it is --ssh"},
	{"o g owner group", "here it is --owners"},
	{"A X acls", "here it is --xattrs"},
	{"L copy-links", "here it is --follow-links"},
	{"i itemize-changes", "here it is --verbose"},
	{"bwlimit", "here it is --limit"},
	{"rsync-path", "here it is --remote-warp"},
	{"delay-updates", "here it is --atomic"},
	{"delete-after delete-delay", "here it is --delete"},
}

func hintAtRsyncFlags(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		for _, flags := range rsyncFlags {
			if strings.Contains(" "+flags.names+" ", " "+unknown.GetSpecifiedName()+" ") {
				return fmt.Errorf("%w; that is rsync's, and %s", err, flags.hint)
			}
		}
	}
	return err
}

// listChange prints one line of a dry run, or of --verbose. It goes to standard output, for other programs to read.
func (o *output) listChange(change string, bytes int64, path string, dryRun bool) {
	if change == "" || o.json || o.quiet || !dryRun && !o.listChanges {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.clear()
	fmt.Fprintf(os.Stdout, "%-7s %8s  %s\n", change, size(bytes), printable(path))
}
