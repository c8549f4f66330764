package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// rsyncFlags maps the flags that people bring from rsync to warp's, or to "" for what warp always does.
var rsyncFlags = []struct{ names, ours string }{
	{"a r l p t H S z P h archive recursive links perms times hard-links sparse compress partial progress stats human-readable", ""},
	{"c checksum", "verify"},
	{"e rsh", "ssh"},
	{"o g owner group", "owners"},
	{"A X acls", "xattrs"},
	{"L copy-links", "follow-links"},
	{"i itemize-changes", "verbose"},
	{"bwlimit", "limit"},
	{"rsync-path", "remote-warp"},
	{"delay-updates", "atomic"},
	{"delete-after delete-delay delete-before delete-during", "delete"},
}

// lackedFlags are rsync's that have no counterpart.
const lackedFlags = "u b x m D update ignore-existing existing backup inplace link-dest delete-excluded " +
	"remove-source-files numeric-ids one-file-system prune-empty-dirs filter devices"

var withoutSeparators = strings.NewReplacer("-", "", "_", "")

// nearFlag returns the flag that differs from what was typed only in case, hyphens and underscores, or "".
func nearFlag(flags *pflag.FlagSet, typed string) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if strings.EqualFold(withoutSeparators.Replace(flag.Name), withoutSeparators.Replace(typed)) {
			name = flag.Name
		}
	})
	return name
}

// hintAtFlag explains an unknown flag of send, receive or sync that is misspelled, or that rsync or another of the three has.
func hintAtFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if near := nearFlag(command.Flags(), cmp.Or(unknown.GetSpecifiedShortnames(), name)); near != "" {
		return fmt.Errorf("%w; write --%s", err, near)
	}
	if slices.Contains(strings.Fields(lackedFlags), name) {
		return fmt.Errorf("%w; that is rsync's, and warp has nothing like it", err)
	}
	for _, flag := range rsyncFlags {
		switch {
		case !slices.Contains(strings.Fields(flag.names), name):
		case flag.ours == "":
			return fmt.Errorf("%w; that is rsync's, and warp does that anyway", err)
		case command.Flags().Lookup(flag.ours) != nil:
			return fmt.Errorf("%w; that is rsync's, and here it is --%s", err, flag.ours)
		}
	}
	if command.Name() == "sync" && name == "overwrite" {
		return fmt.Errorf("%w; a sync always replaces what differs", err)
	}
	for _, other := range []string{"send", "receive", "sync"} {
		if sibling, _, _ := command.Root().Find([]string{other}); sibling.Flags().Lookup(name) != nil {
			return fmt.Errorf("%w; that belongs to `warp %s`", err, other)
		}
	}
	return err
}
