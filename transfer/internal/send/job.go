package send

import (
	"cmp"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/base"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// minLimit is the lowest rate limit. A lower one is likely a number that lacks its unit.
const minLimit = 1000

// A Job is what one transfer sends, in each of its sessions.
type Job struct {
	Options *session.SendOptions
	Tree    *source.Tree
	Codec   *protocol.Codec // nil chooses one for each frame
	Base    *base.Base      // nil sends everything in full
	Slides  SlideSource     // nil unless slides are to be coded
	// SizeHint tells of a large job before the peer is met. A sync has none, since it may read nothing.
	SizeHint int64
	// Local, if set, writes a frame's content at a receiver in this process. No lane is used then.
	Local func(*protocol.Frame)

	group  *forward.Group  // nil unless there are several receivers
	member *forward.Member // nil unless this one shares their frames
	whole  *source.Part    // of a sync, of which Tree becomes the part that differs
}

// NewJob checks the options, and that the paths exist.
func NewJob(paths []string, options *session.SendOptions) (*Job, error) {
	tree, err := source.New(paths, source.Options{
		StreamName: cmp.Or(options.StreamName, "stdin"), As: options.As, Rules: session.Rules(options), FollowLinks: options.FollowLinks,
		Growing: options.Growing,
	})
	if err != nil {
		return nil, failure.Usage(err)
	}
	if options.Stream == nil && slices.Contains(paths, source.StreamPath) {
		return nil, failure.Usagef("the path - needs a stream")
	}
	if options.Files != nil && slices.Contains(paths, source.StreamPath) {
		return nil, failure.Usagef("--files-from selects in directories, so it does not go with the path -")
	}
	codec, err := CheckOptions(options)
	if err != nil {
		return nil, err
	}
	if err := tree.Exists(); err != nil {
		return nil, err
	}
	base, err := OpenBase(options.Base)
	if err != nil {
		return nil, err
	}
	return &Job{Options: options, Tree: tree, Codec: codec, Base: base}, nil
}

// CheckLimit refuses a rate limit that cannot be meant.
func CheckLimit(limit int64) error {
	if limit != 0 && limit < minLimit {
		return failure.Usagef("a limit of %d bytes a second is too low: give at least 1k, with a unit, such as 50M", limit)
	}
	return nil
}

// CheckOptions returns the codec that the options fix, or nil for auto.
func CheckOptions(o *session.SendOptions) (*protocol.Codec, error) {
	if err := CheckLimit(o.Limit); err != nil {
		return nil, err
	}
	if session.Choice(o.Codec) == "auto" {
		return nil, nil
	}
	codec, err := protocol.ParseCodec(o.Codec)
	if err != nil {
		return nil, failure.Usage(err)
	}
	return &codec, nil
}
