package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/protocol"
)

func TestJudgeGPU(t *testing.T) {
	const gb = 1e9
	slow, fast := protocol.HostRates{CPUSeal: gb, CPUOpen: gb}, protocol.HostRates{CPUSeal: 20 * gb, CPUOpen: 20 * gb}
	withGPU := func(rate int64) protocol.HostRates {
		return protocol.HostRates{CPUSeal: gb, CPUOpen: gb, GPUSeal: rate, GPUOpen: rate}
	}
	for _, c := range []struct {
		sender, receiver protocol.HostRates
		link, achieved   int64
		bottleneck       protocol.Bottleneck
		helps            bool
		verdict          string
	}{
		{slow, slow, gb / 10, gb / 10, protocol.Link, false, "A GPU would not help"},
		{slow, slow, 10 * gb, gb / 5, protocol.ReceiverDisk, false, "A GPU would not help"},
		{slow, fast, 10 * gb, gb, protocol.SenderEngine, true, "A GPU would help: the sender's"},
		{withGPU(30 * gb), slow, 10 * gb, gb, protocol.ReceiverEngine, true, "A GPU would help: the receiver's"},
		{withGPU(30 * gb), fast, 10 * gb, 10 * gb, protocol.Link, true, "The GPU helps: the sender's"},
		{withGPU(30 * gb), fast, gb / 10, gb / 10, protocol.Link, false, "only frees cores"},
		{withGPU(gb / 2), fast, 10 * gb, gb / 2, protocol.SenderEngine, false, "CPU is faster"},
	} {
		forecast := protocol.Forecast{Bytes: c.achieved, WireBytes: c.achieved, Time: time.Second, Bottleneck: c.bottleneck}
		link := map[protocol.Transport]int64{protocol.QUIC: c.link / 2, protocol.TCP: c.link}
		for _, f := range []Findings{
			{Forecast: forecast, Link: link, Host: c.sender, Peer: c.receiver, Sends: true},
			{Forecast: forecast, Link: link, Host: c.receiver, Peer: c.sender},
		} {
			if helps, verdict := f.JudgeGPU(); helps != c.helps || !strings.Contains(verdict, c.verdict) {
				t.Errorf("%+v gives %v, %q at the end with Sends %v", c, helps, verdict, f.Sends)
			}
		}
	}
}
