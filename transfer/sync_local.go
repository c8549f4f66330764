package transfer

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/receive"
	"github.com/warp/warp/transfer/internal/session"
)

// copy runs both ends here. The receiver reports, and the CPU hashes: there is nothing to pack or encrypt.
func (s *syncEnd) copy(ctx context.Context, source, destination string) (Summary, error) {
	s.Engine, s.Codec = "cpu", "none"
	sendJob, err := s.sendJob(source, topName(destination))
	if err != nil {
		return Summary{}, err
	}
	receiveJob, err := s.receiveJob(destination)
	if err == nil {
		err = checkApart(source, receiveJob)
	}
	if err != nil {
		return Summary{}, err
	}
	if s.Limit == 0 { // only lanes have a rate
		receiveJob.Local = &receive.LocalInput{}
		sendJob.Local = receiveJob.Local.Write
	}
	toReceiver, toSender := meet.InProcess()
	receiver, err := session.Open(&s.Options, protocol.Receiver, toSender)
	if err != nil {
		return Summary{}, err
	}
	defer receiver.Close()
	ctx, stop := context.WithCancel(ctx)
	sent := make(chan error)
	go func() {
		_, err := runSender(ctx, sendJob, &Options{Engine: s.Engine, DryRun: s.DryRun, Notice: receiver.Report.Notice}, toReceiver)
		sent <- err
	}()
	summary, err := receiver.Run(ctx, receiveJob.Run)
	stop()
	if sendErr := <-sent; errors.Is(err, ErrPeer) {
		err = sendErr
	}
	return summary, err
}

// checkApart refuses a copy into itself, and one that could delete its own source.
func checkApart(source string, job *receive.Job) error {
	source, err := receive.Resolve(source)
	if err != nil {
		return err
	}
	destination := filepath.Join(job.Out, job.Sync.Name)
	for _, pair := range [][2]string{{source, destination}, {destination, source}} {
		below, err := filepath.Rel(pair[0], pair[1])
		switch {
		case err != nil || !filepath.IsLocal(below):
		case below == ".":
			return failure.Usagef("the source and the destination are both %q", source)
		case !excludesPath(job.Sync.Filter, filepath.ToSlash(below)):
			return failure.Usagef("%q lies in %q: name another destination, or add --exclude %q", pair[1], pair[0], "/"+filepath.ToSlash(below))
		}
	}
	return nil
}

func excludesPath(f *filter.Filter, dir string) bool {
	above := ""
	for name := range strings.SplitSeq(dir, "/") {
		if above = path.Join(above, name); f.Excludes(above, true) {
			return true
		}
	}
	return false
}
