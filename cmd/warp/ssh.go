package main

import (
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/transfer"
)

// farFlags are those of a command's flags that mean something only with ssh.
type farFlags struct{ own, all *pflag.FlagSet }

// addFarFlags adds the flags for ssh and, through addRoleFlags, those of the other command.
func addFarFlags(all *pflag.FlagSet, near, far *transfer.Options, addRoleFlags func(*pflag.FlagSet)) farFlags {
	own := pflag.NewFlagSet("far end", pflag.ContinueOnError)
	own.SortFlags = false
	own.StringVar(&near.SSH, "ssh", "", "the `COMMAND` to run, such as 'ssh -p 2222' (default $WARP_SSH, or ssh)")
	own.BoolVar(&near.SSHOnly, "ssh-only", false, "keep all traffic inside ssh, and open no port")
	own.StringVar(&near.RemoteWarp, "remote-warp", "", "the `COMMAND` that is warp on the other host: a path, or 'sudo warp' (default $WARP_REMOTE_WARP)")
	near.SSH, near.RemoteWarp = os.Getenv("WARP_SSH"), os.Getenv("WARP_REMOTE_WARP")
	own.BoolFunc("install", "copy this program to the other host if that lacks warp", func(text string) error {
		install, err := strconv.ParseBool(text)
		if near.Install = ""; install {
			near.Install, err = os.Executable()
		}
		return err
	})
	own.StringVar(&far.Engine, "remote-engine", "", "the `NAME` for --engine on the other host")
	own.Func("remote-device", "the `NUMBERS` for --device on the other host", func(text string) (err error) {
		far.Devices, err = parseDevices(text)
		return err
	})
	addRoleFlags(own)
	own.VisitAll(func(flag *pflag.Flag) { flag.Usage = "with ssh: " + flag.Usage })
	all.AddFlagSet(own)
	return farFlags{own, all}
}

// apply checks the flags against sshFlag, the one that chooses ssh, and lets
// WARP_RELAY apply where no flag says where the peer is.
func (f farFlags) apply(options *transfer.Options, sshFlag string, out *output) (err error) {
	out.bySSH = f.all.Changed(sshFlag)
	if out.bySSH && f.all.Lookup(sshFlag).Value.String() == "" {
		return usagef("--%s is empty: write HOST:PATH", sshFlag)
	}
	if !out.bySSH && !f.all.Changed("relay") && options.Listen+options.Connect == "" {
		options.Relay = strings.TrimSpace(os.Getenv("WARP_RELAY"))
	}
	f.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !out.bySSH && flag.Name != "limit" { // a receiver has one of its own, too
			err = usagef("--%s concerns the other host, so here it needs --%s", flag.Name, sshFlag)
		}
	})
	return err
}

func farEndCommand() *cobra.Command {
	return &cobra.Command{
		Use:    ssh.FarCommand,
		Short:  "Be the end that --to and --from start through ssh",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return transfer.ServeFarEnd(command.Context(), os.Stdin, os.Stdout)
		},
	}
}
