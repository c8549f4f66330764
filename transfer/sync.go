package transfer

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/internal/shard"
	"github.com/warp/warp/protocol"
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
		s := &syncEnd{SyncOptions: options, Source: filter.Spellings(source, "")}
		return s.sendToFleet(ctx, source, places)
	}
	from, fromErr := parsePlace(source)
	to, toErr := parsePlace(destination)
	if err := cmp.Or(fromErr, toErr, checkSync(from, to, &options)); err != nil {
		return Summary{}, failure.Usage(err)
	}
	s := &syncEnd{SyncOptions: options, Source: filter.Spellings(from.path, "")}
	switch {
	case from.remote:
		s.Source = s.Source[:1]
		return s.receive(ctx, to.path, meet.InSSH(source, protocol.Sender, s.forFarEnd()))
	case to.remote:
		return s.send(ctx, from.path, topName(to.path), meet.InSSH(destination, protocol.Receiver, s.forFarEnd()))
	}
	return s.copy(ctx, from.path, to.path)
}

// topName returns the name under which a sync offers its top. Only the event of a single file shows it.
func topName(destination string) string {
	if name := path.Base(filepath.ToSlash(destination)); protocol.PlainName(name) {
		return name
	}
	return "top"
}

// A syncEnd is one end of a sync, and what a near end asks of its far end.
type syncEnd struct {
	SyncOptions
	// Source is how the user's patterns may spell the source. A far end knows a sync by it.
	Source []filter.Root `ssh:"Sync"`
}

func (s *syncEnd) forFarEnd() *syncEnd {
	far := *s
	if far.Options, far.Base = (Options{}), ""; s.Far != nil {
		far.Options, far.Base = s.Far.Options, s.Far.Base
	}
	return &far
}

// filter returns the same rules at both ends, so that what is not sent is not deleted. The
// receiver also spares what a pattern names by its path in the destination.
func (s *syncEnd) filter(destination []filter.Root) (*filter.Filter, error) {
	rules, err := session.Rules(&s.SendOptions), error(nil)
	rules.Destination = destination
	if rules.Shard, err = shard.Parse(s.Shard, os.Getenv); err != nil {
		return nil, failure.Usage(err)
	}
	f, err := filter.New(rules, s.Source)
	return f, failure.Usage(err)
}

func (s *syncEnd) sendJob(source, name string) (*send.Job, error) {
	selection, err := s.filter(nil)
	if err != nil {
		return nil, err
	}
	return send.NewSyncJob(source, name, &s.SyncOptions, selection)
}

func (s *syncEnd) receiveJob(destination string) (*receive.Job, error) {
	selection, err := s.filter(filter.Spellings(destination, ""))
	if err != nil {
		return nil, err
	}
	return receive.NewSyncJob(destination, &s.SyncOptions, selection)
}

func (s *syncEnd) send(ctx context.Context, source, name string, peer session.Meet) (Summary, error) {
	job, err := s.sendJob(source, name)
	if err != nil {
		return Summary{}, err
	}
	return runSender(ctx, job, &s.Options, peer)
}

func (s *syncEnd) receive(ctx context.Context, destination string, peer session.Meet) (Summary, error) {
	job, err := s.receiveJob(destination)
	if err != nil {
		return Summary{}, err
	}
	return runReceiver(ctx, job, &s.Options, peer)
}

// serveSync is the far end of a sync.
func serveSync(ctx context.Context, near *meet.NearEnd) error {
	var s syncEnd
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
