package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/warp/warp/internal/hostlist"
	"github.com/warp/warp/transfer"
)

// fleetFlags say where `send` starts its receivers.
type fleetFlags struct{ to, hostFiles []string }

func (f *fleetFlags) add(flags *pflag.FlagSet, options *transfer.SendOptions) {
	flags.StringArrayVar(&f.to, "to", nil, "start the receiver through ssh, to store in `[USER@]HOST:DIR`; may be repeated, or be 'node[01-16]:DIR'")
	f.addHosts(flags, "--to :DIR")
	flags.Func("receivers", "serve `N` receivers with the one code", func(text string) (err error) {
		if options.Receivers, err = strconv.Atoi(withoutBlanks(text)); err != nil || options.Receivers < 1 {
			return errors.New("give a count from 1 up")
		}
		return nil
	})
}

func (f *fleetFlags) addHosts(flags *pflag.FlagSet, directory string) {
	flags.StringArrayVar(&f.hostFiles, "hosts", nil, "start receivers through ssh on the hosts in `FILE`; "+directory+" is for those without a directory")
}

// sshFlag names the flag that has chosen ssh, if any has.
func (f *fleetFlags) sshFlag() string {
	if len(f.hostFiles) > 0 {
		return "hosts"
	}
	return "to"
}

// places returns the first place and the others. With files of hosts, a place without a host is their directory.
func (f *fleetFlags) places() (first string, more []string, err error) {
	if slices.ContainsFunc(f.to, func(place string) bool { return strings.TrimSpace(place) == "" }) {
		return "", nil, usagef("--to is empty: write HOST:PATH")
	}
	if len(f.hostFiles) == 0 && len(f.to) == 1 {
		return f.to[0], nil, nil
	}
	var dir string
	for _, place := range f.to {
		host, _, hasHost := strings.Cut(strings.TrimSpace(place), ":")
		switch {
		case len(f.hostFiles) == 0 || hasHost && host != "" && !strings.Contains(host, "/"):
			more = append(more, place)
		case dir != "":
			return "", nil, usagef("the hosts of --hosts have one directory, not both %q and %q", dir, place)
		default:
			dir = strings.TrimPrefix(strings.TrimSpace(place), ":")
		}
	}
	for _, path := range f.hostFiles {
		places, err := readHosts(path, dir)
		if err != nil {
			return "", nil, usagef("cannot use the hosts in %q: %v", path, err)
		}
		more = append(more, places...)
	}
	return "", more, nil
}

func readHosts(path, dir string) ([]string, error) {
	file, err := openList(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return hostlist.Read(file, dir)
}

type peerEvent struct {
	doneEvent
	Peer    string `json:"peer"`
	Status  string `json:"status"`
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
}

// peerEnded says how one of several receivers has done.
func (o *output) peerEnded(r transfer.PeerResult) {
	event := peerEvent{doneEvent: newDoneEvent(r.Summary), Peer: r.Peer, Status: "finished"}
	if event.Event = "peer"; !r.Finished() {
		event.Status, event.Kind, event.Message = "failed", transfer.ErrorKind(r.Err), o.advise(r.Err.Error())
		o.println(fmt.Sprintf("warp: %s did not finish: %s", printable(r.Peer), printable(event.Message)))
	}
	o.emit(event)
}

// atPeer puts the receiver's name before a path, where there are several.
func atPeer(peer, path string) string {
	if peer == "" {
		return path
	}
	return peer + ": " + path
}

// fleetFields are the progress of several receivers, the most useful first.
func fleetFields(p transfer.Progress, rate float64) []string {
	count := fmt.Sprintf("%d of %d done", p.Finished, p.Receivers)
	if p.Phase == "waiting" {
		return []string{count, "waiting for receivers"}
	}
	fields := []string{count, size(int64(rate)) + "/s in all"}
	if p.TotalBytes > 0 {
		fields = slices.Insert(fields, 0, percent(p.Bytes, p.TotalBytes))
	}
	if p.SlowestTotalBytes > 0 {
		slowest := fmt.Sprintf("slowest: %s %s", printable(p.Slowest), strings.TrimSpace(percent(p.SlowestBytes, p.SlowestTotalBytes)))
		fields = slices.Insert(fields, len(fields)-1, slowest)
	}
	return fields
}

// describeFleet is describe for several receivers, whose counts are added up.
func describeFleet(verb string, s transfer.Summary) string {
	receivers := plural(int64(s.Receivers), "receiver", "receivers")
	if s.Unfinished > 0 {
		receivers = fmt.Sprintf("%d of %s", s.Receivers-s.Unfinished, receivers)
	}
	files := plural(s.Added+s.Updated+s.Renamed, "file", "files")
	text := fmt.Sprintf("%s to %s in %s: %s, %s, in all", verb, receivers, s.Elapsed.Round(10*time.Millisecond), files, size(s.MovedBytes))
	if s.DryRun {
		text = fmt.Sprintf("dry run: would have %s to %s: %s, %s, in all", verb, receivers, files, size(s.MovedBytes))
	}
	if changes := listChanges(s); changes != "" {
		text += "\n  " + changes
	}
	if s.WireBytes > 0 {
		text += "\n  " + size(s.WireBytes) + " uploaded by this host"
	}
	if s.DeltaBytes > 0 {
		text += "; " + size(s.DeltaBytes) + " arrived as a difference from the base"
	}
	return text
}
