package main

import "github.com/spf13/pflag"

// addBaseFlag adds --base for this end. An empty path is no base, as in a script's first round.
func addBaseFlag(flags *pflag.FlagSet, base *string, usage string) {
	flags.Func("base", usage, func(path string) error {
		*base = localPath(path)
		return nil
	})
}

func addSenderBaseFlag(flags *pflag.FlagSet, base *string) {
	addBaseFlag(flags, base, "send differences from `PATH`, an earlier version that the receiver has too")
}

func addRemoteBaseFlag(flags *pflag.FlagSet, base *string) {
	flags.StringVar(base, "remote-base", "", "the `PATH` for --base on the other host")
}
