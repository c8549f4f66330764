// Package doctor checks whether a host suits warp. Its probes stay on loopback.
package doctor

import (
	"context"
	"slices"

	"github.com/warp/warp/accel"
)

// A Status is how a check came out.
type Status string

// The statuses.
const (
	OK     Status = "ok"
	Absent Status = "absent" // the host has no such thing, and warp does without
	Warn   Status = "warn"   // warp works, but more slowly or on another port
	Fail   Status = "fail"   // transfers would fail
)

// A Check is one finding.
type Check struct {
	Name    string `json:"name"`
	Subject string `json:"subject"` // which GPU, interface or port, where there are several
	Status  Status `json:"status"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy"`  // empty if all is well
	Command string `json:"command"` // what the remedy says to run, if anything
}

// wantedBuffer is what quic-go asks of a socket, in each direction.
const wantedBuffer = 7 << 20

// Run checks the GPUs, all of them if devices is empty, then UDP and the port.
func Run(ctx context.Context, devices []int, port uint16) []Check {
	return slices.Concat(gpus{accel.Driver, accel.Probe}.check(devices), checkUDP(), checkPort(ctx, port))
}
