package warp_test

import (
	"context"
	"io"
	"time"

	"github.com/warp/warp"
)

// Every name of the released API, with its type. apidiff does not look inside a type that has
// become an alias of another package's, and a keyed literal also breaks if a field is merely promoted.
var (
	text   string
	number int64
	flag   bool

	_ = []error{warp.ErrUsage, warp.ErrWrongCode, warp.ErrTimeout, warp.ErrPeer, warp.ErrIncomplete}

	_ func(context.Context, []string, warp.SendOptions) (warp.Summary, error)  = warp.Send
	_ func(context.Context, string, warp.ReceiveOptions) (warp.Summary, error) = warp.Receive
	_ func(warp.File) bool                                                     = warp.File.Arrived

	options = warp.Options{
		Code: text, Listen: text, Connect: text, Relay: text, RelayToken: text, Timeout: time.Second,
		Engine: text, Devices: []int{}, Transport: text,
		Ready: func(warp.Ready) {}, Progress: func(warp.Progress) {}, File: func(warp.File) {}, Notice: func(string) {},
	}
	_ = warp.SendOptions{
		Options: options, Codec: text, Limit: number, Exclude: []string{}, FollowLinks: flag,
		Stream: io.Reader(nil), StreamName: text,
	}
	_ = warp.ReceiveOptions{Options: options, Stream: io.Writer(nil), Overwrite: flag, Confirm: func([]string) bool { return flag }}
	_ = warp.Ready{Code: text, Addresses: []string{}}

	// These can be compared.
	_ = warp.Progress{} == warp.Progress{Phase: text, Bytes: number, TotalBytes: number, MovedBytes: number, WireBytes: number, ReusedBytes: number}
	_ = warp.File{} == warp.File{Path: text, Size: number, BLAKE3: [32]byte{}, Status: text, Reason: text, Lossy: flag}
	_ = warp.Summary{} == warp.Summary{
		Files: number, LeftOut: number, Bytes: number, WireBytes: number, ReusedBytes: number, GPUBytes: number,
		MovedBytes: number, Elapsed: time.Second, Path: text, Bottleneck: text,
	}
)
