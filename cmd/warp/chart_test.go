package main

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer"
)

func TestChartFitsAndOrdersItsBars(t *testing.T) {
	found := &transfer.Benchmark{
		Forecast: protocol.Forecast{Files: 3, Bytes: 9e9, WireBytes: 6e9, Time: 8 * time.Minute, TCPLoss: 1500},
		Host:     protocol.HostRates{Read: 2e9, CPUSeal: 8e9, CPUOpen: 9e9, GPUSeal: 30e9},
		Peer:     protocol.HostRates{Write: 500e6, CPUOpen: 1e9},
		GPU:      accel.Rates{BothWays: 35e9, Hash: 900e9},
		Link:     map[protocol.Transport]int64{protocol.QUIC: 0, protocol.TCP: 12e6},
		Sends:    true,
		Path:     "direct\x1b[2J",
	}
	for _, width := range []int{39, 79} {
		chart := drawBenchmark(found, width)
		bars := map[string]int{}
		for line := range strings.SplitSeq(chart, "\n") {
			if utf8.RuneCountInString(line) > width || strings.Contains(line, "\x1b") {
				t.Errorf("%q does not suit a terminal of %d columns", line, width)
			}
			bars[strings.TrimSpace(line[:min(len(line), 16)])] = strings.Count(line, "█")
		}
		if bars["QUIC"] != 0 || bars["TCP"] < 1 || bars["TCP"] >= bars["disk read"] || bars["disk read"] >= bars["GPU hash"] {
			t.Errorf("the bars are out of order:\n%s", chart)
		}
		for _, want := range []string{"TCP 0.15%", "Bottleneck: link.", "3 files, 9.0 GB, would take about 8m0s", "compressed 1.50×"} {
			if !strings.Contains(strings.ReplaceAll(chart, "\n", " "), want) {
				t.Errorf("%q is missing from:\n%s", want, chart)
			}
		}
	}
}
