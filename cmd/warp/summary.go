package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/transfer"
)

func describe(verb string, s transfer.Summary) string {
	text := fmt.Sprintf("%s %s, %s, in %s (%s/s)", verb, plural(s.Files, "file", "files"), size(s.Bytes),
		s.Elapsed.Round(10*time.Millisecond), size(int64(float64(s.Bytes)/s.Elapsed.Seconds())))
	if s.LeftOut > 0 {
		text += "; " + plural(s.LeftOut, "entry", "entries") + " left out"
	}
	text += "\n  " + size(s.WireBytes) + " on the wire"
	if ratio := compression(s.MovedBytes, s.WireBytes); ratio != "" {
		text += " (" + ratio + ")"
	}
	if s.ReusedBytes > 0 {
		text += ", " + size(s.ReusedBytes) + " already there"
	}
	if s.GPUBytes > 0 {
		text += ", " + size(s.GPUBytes) + " through the GPU"
	}
	text += "\n  path: " + printable(s.Path)
	if s.Bottleneck != "" {
		text += "; bottleneck: " + s.Bottleneck
	}
	return text
}

func size(bytes int64) string {
	return humanize.Bytes(uint64(bytes))
}

func plural(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// compression is empty where there is none to speak of.
func compression(content, wire int64) string {
	if wire == 0 || float64(content) < 1.01*float64(wire) {
		return ""
	}
	return fmt.Sprintf("%.2f×", float64(content)/float64(wire))
}
