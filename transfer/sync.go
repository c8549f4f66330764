package transfer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/internal/shard"
	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chmod"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/receive"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
)

// Sync makes destination what source is, a file or a directory tree. Either may be on another host, as
// [USER@]HOST:PATH, and destination may be a list such as node[01-16]:PATH. The paths in its events start
// below destination. It returns nil only when all that it has sent is verified and on stable storage.
func Sync(ctx context.Context, source, destination string, options SyncOptions) (Summary, error) {
	places, err := syncPlaces(source, destination, &options)
	if err != nil {
		return Summary{}, failure.Usage(err)
	}
	if places != nil {
		s := &syncing{SyncOptions: options, Source: filter.Spellings(source, "")}
		return s.sendToFleet(ctx, source, places)
	}
	from, fromErr := parsePlace(source)
	to, toErr := parsePlace(destination)
	if err := cmp.Or(fromErr, toErr, checkSync(from, to, &options)); err != nil {
		return Summary{}, failure.Usage(err)
	}
	s := &syncing{SyncOptions: options, Source: filter.Spellings(from.path, "")}
	switch {
	case from.remote:
		s.Source = s.Source[:1]
		return explainOldFarEnd(s.receive(ctx, to.path, meet.InSSH(source, protocol.Sender, s.forFarEnd())))
	case to.remote:
		return explainOldFarEnd(s.send(ctx, from.path, topName(to.path), meet.InSSH(destination, protocol.Receiver, s.forFarEnd())))
	}
	return s.copy(ctx, from.path, to.path)
}

// explainOldFarEnd rewords the refusal of a far end from before sync, which names whichever option it meets first.
// Such a far end reports no kind of error, so its text is all that there is to go by.
func explainOldFarEnd(summary Summary, err error) (Summary, error) {
	if errors.Is(err, ErrPeer) && strings.Contains(err.Error(), "cannot take an option") {
		err = failure.Mark(errors.New("warp on the other host is too old for sync, and nothing was changed: update it, or add --install"), ErrPeer)
	}
	return summary, err
}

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

// topName returns the name under which a sync offers its top. Only the event of a single file shows it.
func topName(destination string) string {
	if name := path.Base(filepath.ToSlash(destination)); protocol.PlainName(name) {
		return name
	}
	return "top"
}

// A syncing is one end of a sync, and what a near end asks of its far end.
type syncing struct {
	SyncOptions
	// Source is how the user's patterns may spell the source. A far end knows a sync by it.
	Source []filter.Root `ssh:"Sync"`
}

func (s *syncing) forFarEnd() *syncing {
	far := *s
	if far.Options, far.Base = (Options{}), ""; s.Far != nil {
		far.Options, far.Base = s.Far.Options, s.Far.Base
	}
	return &far
}

// filter returns the same rules at both ends, so that what is not sent is not deleted.
func (s *syncing) filter() (*filter.Filter, error) {
	rules, err := session.Rules(&s.SendOptions), error(nil)
	if rules.Shard, err = shard.Parse(s.Shard, os.Getenv); err != nil {
		return nil, failure.Usage(err)
	}
	f, err := filter.New(rules, s.Source)
	return f, failure.Usage(err)
}

func (s *syncing) sendJob(source, name string) (*send.Job, error) {
	selection, err := s.filter()
	if err != nil {
		return nil, err
	}
	return send.NewSyncJob(source, name, &s.SyncOptions, selection)
}

func (s *syncing) receiveJob(destination string) (*receive.Job, error) {
	selection, err := s.filter()
	if err != nil {
		return nil, err
	}
	return receive.NewSyncJob(destination, &s.SyncOptions, selection)
}

func (s *syncing) send(ctx context.Context, source, name string, peer session.Meet) (Summary, error) {
	job, err := s.sendJob(source, name)
	if err != nil {
		return Summary{}, err
	}
	return runSender(ctx, job, &s.Options, peer)
}

func (s *syncing) receive(ctx context.Context, destination string, peer session.Meet) (Summary, error) {
	job, err := s.receiveJob(destination)
	if err != nil {
		return Summary{}, err
	}
	return runReceiver(ctx, job, &s.Options, peer)
}

// serveSync is the far end of a sync.
func serveSync(ctx context.Context, near *meet.NearEnd) error {
	var s syncing
	err := near.Configure(&s)
	switch {
	case err != nil:
	case len(near.Paths) != 1:
		err = failure.Usagef("a sync has one source, not %d", len(near.Paths))
	case near.Role == protocol.Sender:
		_, err = s.send(ctx, near.Paths[0], topName(near.Paths[0]), near.Meet)
	default:
		_, err = s.receive(ctx, near.Paths[0], near.Meet)
	}
	return err
}
