package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// exitGrace is how long an interrupted command gets to tell its peer and clean up. One that is
// stuck, such as in a write to a reader that has stalled, is then ended; its transfer still resumes.
const exitGrace = 8 * time.Second

// watchSignals returns a context that ends when the user interrupts the command.
func watchSignals() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		stop() // a second signal kills
		time.AfterFunc(exitGrace, func() { os.Exit(exitInterrupted) })
	})
	// A closed pipe then fails the write, and the peer is told why.
	signal.Ignore(syscall.SIGPIPE)
	return ctx
}
