package transfer

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/warp/warp/internal/hostlist"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/fleet"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/source"
)

// expandPlaces returns each place that one place and a list of more name, once, or nil if they are no list at all.
func expandPlaces(first string, more []string) (places []string, err error) {
	seen := map[string]bool{"": true}
	for _, list := range append([]string{first}, more...) {
		expanded, err := hostlist.Expand(list)
		if err != nil {
			return nil, failure.Usage(err)
		}
		for _, place := range expanded {
			if !seen[place] {
				seen[place], places = true, append(places, place)
			}
		}
	}
	if len(more) == 0 && slices.Equal(places, []string{first}) {
		return nil, nil
	}
	return places, nil
}

// sendToFleet is Send for the given places, or else for options.Receivers receivers with the code.
func sendToFleet(ctx context.Context, paths, places []string, options *SendOptions) (Summary, error) {
	newJob := func(options *SendOptions, _ string) (*send.Job, error) { return newSendJob(paths, options) }
	switch {
	case options.Receivers < 0:
		return Summary{}, failure.Usagef("the number of receivers cannot be negative")
	case options.Receivers > 1 && (places != nil || options.To != ""):
		return Summary{}, failure.Usagef("--receivers counts those that come with the code: leave it out with --to and --hosts")
	case slices.Contains(paths, source.StreamPath):
		return Summary{}, failure.Usagef("a stream can be read only once, so a slow receiver would hold the others back: save it to a file, and send that")
	case places != nil:
		return fleet.BySSH(ctx, options, places, options.Far, newJob)
	}
	return fleet.ByCode(ctx, options, newJob)
}

// syncPlaces returns the places of a sync to several hosts, or nil for any other sync.
func syncPlaces(source, destination string, options *SyncOptions) ([]string, error) {
	if sources, _ := hostlist.Expand(source); len(sources) > 1 {
		return nil, errors.New("the source is on one host; a list of hosts can only be the destination")
	}
	places, err := expandPlaces(destination, options.Hosts)
	if err != nil || places == nil {
		return nil, err
	}
	from, err := parsePlace(source)
	for _, place := range places {
		to, toErr := parsePlace(place)
		err = cmp.Or(err, toErr, checkSync(from, to, options))
	}
	return places, err
}

// sendToFleet mirrors source at each place.
func (s *syncEnd) sendToFleet(ctx context.Context, source string, places []string) (Summary, error) {
	return fleet.BySSH(ctx, &s.SendOptions, places, s.forFarEnd(), func(options *SendOptions, place string) (*send.Job, error) {
		own := *s
		own.SendOptions = *options
		to, _ := parsePlace(place) // Sync has checked it
		return own.sendJob(source, topName(to.path))
	})
}
