package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/session"
)

const (
	// maxLogins stays below the 10 at which an sshd that all go through starts to drop them.
	maxLogins = 8
	// A login stops counting after slowLogin, so that hosts that are down hold no others back.
	slowLogin = 5 * time.Second
)

// BySSH starts a receiver at each place. Each gets far, a pointer to its options, and forwards within the sender's limit.
func BySSH(ctx context.Context, options *session.SendOptions, places []string, far any, newJob NewJob) (session.Summary, error) {
	names, err := namePlaces(places)
	if err != nil {
		return session.Summary{}, failure.Usage(err)
	}
	if _, err := newJob(options, places[0]); err != nil {
		return session.Summary{}, err
	}
	// Nothing is started before Next, so this only checks the options.
	check := meet.BySSH(places[:1], protocol.Receiver, far)
	return run(ctx, options, len(places), options.Limit, check, newJob, func(f *fleet) error {
		logins := make(chan struct{}, maxLogins)
		var serving sync.WaitGroup
		for i, place := range places {
			s := &slot{name: names[i], running: true}
			f.mu.Lock()
			f.slots = append(f.slots, s)
			f.mu.Unlock()
			serving.Go(func() {
				summary, err := f.serve(s, place, func(e *session.Endpoint) (link.Meeting, session.Ready, error) {
					inner, ready, err := meet.BySSH([]string{place}, protocol.Receiver, far)(e)
					return &login{inner, logins, sync.OnceFunc(f.group.Arrived)}, ready, err
				})
				f.mu.Lock()
				result := s.end(summary, err)
				f.mu.Unlock()
				f.reportResult(result)
			})
		}
		serving.Wait()
		return nil
	})
}

// namePlaces names each place by its host, with the directory if the host has several.
func namePlaces(places []string) ([]string, error) {
	if len(places) == 0 {
		return nil, errors.New("the list of hosts is empty")
	}
	names, count := make([]string, len(places)), map[string]int{}
	for i, place := range places {
		host, _, err := ssh.ParseTarget(place)
		if err != nil {
			return nil, err
		}
		names[i] = host
		count[host]++
	}
	for i, host := range names {
		if count[host] > 1 {
			names[i] = places[i]
		}
	}
	return names, nil
}

// A login is a Meeting through ssh that waits for its turn.
type login struct {
	link.Meeting
	running chan struct{} // holds a token for each login that counts
	tried   func()
}

func (l *login) Next(ctx context.Context) (*link.Link, error) {
	defer l.tried()
	select {
	case l.running <- struct{}{}:
	case <-ctx.Done():
		return nil, errors.New("other logins took up the time")
	}
	release := sync.OnceFunc(func() { <-l.running })
	defer release()
	defer time.AfterFunc(slowLogin, release).Stop()
	return l.Meeting.Next(ctx)
}
