package main

import (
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
	{"delete-after delete-delay", "delete"},
}

// hintAtFlag explains an unknown flag of send, receive or sync that rsync or another of the three has.
func hintAtFlag(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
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
