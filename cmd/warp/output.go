package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/term"

	"github.com/warp/warp/transfer"
)

// An output writes messages for people to standard error, and JSON events for programs.
type output struct {
	json, quiet bool
	listChanges bool
	bySSH       bool   // there is no code to show, and ssh may ask questions while the peer is waited for
	destination string // for the summary; empty where the receiver alone knows it
	events      io.Writer
	input       *bufio.Reader

	mu        sync.Mutex
	progress  progressView
	asking    bool
	lastEvent time.Time // of progress
}

func newOutput() *output {
	return &output{events: os.Stdout, input: bufio.NewReader(os.Stdin)}
}

// jsonOnly reports whether text would get in among the events.
func (o *output) jsonOnly() bool {
	return o.json && o.events == os.Stderr
}

func (o *output) println(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.jsonOnly() {
		o.progress.clear()
		fmt.Fprintln(os.Stderr, line)
	}
}

func (o *output) fail(kind, message string) {
	message = o.advise(message)
	o.emit(errorEvent{messageEvent{"error", message}, kind})
	o.println("warp: " + printable(message))
}

func (o *output) notice(message string) {
	o.emit(messageEvent{"notice", message})
	if !o.quiet {
		o.println("warp: " + printable(message))
	}
}

// ask returns the line that the user types, or nothing if ctx ends first.
func (o *output) ask(ctx context.Context, question string) string {
	o.setAsking(true)
	defer o.setAsking(false)
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprint(os.Stderr, question)
	}
	answer := make(chan string, 1)
	go func() {
		line, _ := o.input.ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line
	case <-ctx.Done():
		return ""
	}
}

func (o *output) setAsking(asking bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.clear()
	o.asking = asking
}

// ready prints the line with which the other host runs command.
func (o *output) ready(ready transfer.Ready, options *transfer.Options, command string) {
	if o.bySSH {
		return
	}
	o.emit(readyEvent{"ready", ready.Code, append([]string{}, ready.Addresses...)})
	generated := options.Code == ""
	if !generated && (o.quiet || len(ready.Addresses) == 0) {
		return
	}
	var where string
	switch {
	case options.Relay != "":
		where = "--relay " + shellquote.Join(options.Relay)
	case len(ready.Addresses) > 0:
		where = "--connect " + shellquote.Join(ready.Addresses[0])
	default:
		_, port, _ := net.SplitHostPort(options.Connect)
		where = "--listen :" + cmp.Or(port, "9277")
	}
	o.println(fmt.Sprintf("On the other host, run:\n\n  WARP_CODE=%s warp %s %s\n", shellquote.Join(ready.Code), command, where))
}

// transfer shows what run does, and writes the checksums of what arrives to a file, if one is named.
func (o *output) transfer(verb, checksumsPath string, options *transfer.Options, run func() (transfer.Summary, error)) error {
	if options.DryRun {
		checksumsPath = ""
	}
	sums, err := openChecksums(checksumsPath)
	if err != nil {
		return err
	}
	defer sums.close()
	options.Paired, options.Progress, options.Notice = sums.restart, o.showProgress, o.notice
	slides := o.watchSlides(options)
	options.Link = func(link transfer.Link) {
		o.emit(newLinkEvent(link))
		o.listChange(link.Change, 0, atPeer(link.Peer, link.Path)+" -> "+link.Target, link.DryRun)
	}
	options.File = func(file transfer.File) {
		file.Reason = o.advise(file.Reason)
		if o.json { // a sync may assume millions of files
			o.emit(newFileEvent(file))
		}
		o.listChange(file.Change, file.Size, atPeer(file.Peer, file.Path), file.DryRun)
		switch {
		case file.LeftOut():
			o.println(fmt.Sprintf("warp: left out %s: %s", printable(atPeer(file.Peer, file.Path)), printable(file.Reason)))
		case file.Arrived():
			sums.add(file)
		}
	}
	summary, err := run()
	if err != nil && !errors.Is(err, transfer.ErrIncomplete) {
		return err
	}
	if err := sums.commit(); err != nil {
		return err
	}
	slides.print(o)
	o.emit(newDoneEvent(summary))
	if !o.quiet && summary.Receivers > 0 {
		o.println(describeFleet(verb, summary))
	} else if !o.quiet {
		o.println(describe(verb, o.destination, summary))
	}
	if summary.Unfinished > 0 {
		o.fail(transfer.ErrorKind(err), err.Error())
	}
	return err
}

// listChange prints one line of a dry run, or of --verbose. It goes to standard output, for other programs
// to read, unless that carries the data.
func (o *output) listChange(change string, bytes int64, path string, dryRun bool) {
	if change == "" || o.json || o.quiet || !dryRun && !o.listChanges {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.clear()
	fmt.Fprintf(o.events, "%-7s %8s  %s\n", change, size(bytes), printable(path))
}

func (o *output) showProgress(p transfer.Progress) {
	if p.Peer != "" {
		o.emit(newProgressEvent(p))
		return
	}
	if o.json && time.Since(o.lastEvent) > time.Second-progressSlack {
		o.lastEvent = time.Now()
		o.emit(newProgressEvent(p))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bySSH && p.Phase == "waiting" {
		o.progress.clear()
	} else if !o.quiet && !o.json && !o.asking {
		o.progress.show(p)
	}
}

// showCount shows a progress bar for items other than bytes.
func (o *output) showCount(label string, done, total int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.progress.showCount(label, done, total)
}

// progressSlack keeps a tick that comes a little early from being skipped.
const progressSlack = 50 * time.Millisecond
