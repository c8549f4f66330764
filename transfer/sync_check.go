package transfer

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/warp/warp/internal/shard"
	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/transfer/internal/chmod"
	"github.com/warp/warp/transfer/internal/send"
)

// A place is an argument of Sync.
type place struct {
	path   string
	remote bool
}

// parsePlace takes a colon before any slash for the end of a host, as rsync and scp do.
func parsePlace(typed string) (p place, err error) {
	if typed == "" {
		return p, errors.New("a path is empty")
	}
	if p.path, p.remote = typed, ssh.IsTarget(typed); p.remote {
		_, p.path, err = ssh.ParseTarget(typed)
	}
	return p, err
}

// checkSync refuses options that do not go together, and resolves a shard that the scheduler names.
func checkSync(from, to place, o *SyncOptions) error {
	notUTF8 := func(text string) bool { return !utf8.ValidString(text) }
	switch {
	case from.remote && to.remote:
		return errors.New("one of the two must be on this host; write ./NAME for a local name with a colon")
	case to.path == "":
		return errors.New("the destination would be the whole home directory: write HOST:DIR, and DIR becomes the mirror")
	case o.Stream != nil || o.As != "" || o.Slide != nil || o.Deidentify || o.To != "" || o.Receivers != 0 || o.Listen+o.Connect+o.Relay != "":
		return errors.New("a sync takes no stream, name, slide settings or address")
	case o.Shard != "" && (o.Delete || o.Atomic):
		return errors.New("no shard knows whether the others have succeeded, so --shard does not go with --delete or --atomic; run one sync with --delete after them")
	case o.MaxDelete != nil && (!o.Delete || *o.MaxDelete < 0):
		return errors.New("--max-delete takes a count from 0 up, and needs --delete")
	case (from.remote || to.remote) && slices.ContainsFunc(slices.Concat(o.Exclude, o.Include, o.Files), notUTF8):
		return errors.New("a pattern or a listed path is not UTF-8, so the other host would read it otherwise")
	}
	if o.Shard != "" {
		share, err := shard.Parse(o.Shard, os.Getenv)
		if o.Shard = share.String(); err != nil { // a far end lacks the scheduler's variables
			return err
		}
	}
	_, modeErr := chmod.Parse(o.Chmod)
	_, codecErr := send.CheckOptions(&o.SendOptions)
	return cmp.Or(modeErr, codecErr)
}
