package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/transfer"
)

// describe says what a transfer has changed, and where.
func describe(verb, destination string, s transfer.Summary) string {
	text := headline(verb, printable(strings.TrimSpace(destination)), s)
	if changes := listChanges(s); changes != "" {
		text += "\n  " + changes
	}
	if s.DryRun {
		return text
	}
	if s.WireBytes > 0 {
		text += "\n  " + describeBytes(s)
	}
	text += "\n  path: " + printable(s.Path)
	if s.Bottleneck != "" && s.WireBytes > 0 {
		text += "; bottleneck: " + s.Bottleneck
	}
	return text
}

func headline(verb, destination string, s transfer.Summary) string {
	place := func(preposition string) string {
		if destination == "" {
			return ""
		}
		return " " + preposition + " " + destination
	}
	changed, elapsed := s.Added+s.Updated+s.Renamed, s.Elapsed.Round(10*time.Millisecond)
	moved := fmt.Sprintf("%s %s, %s,%s", verb, plural(changed, "file", "files"), size(s.MovedBytes), place("to"))
	switch {
	case s.DryRun:
		return "dry run: would have " + strings.TrimSuffix(moved, ",")
	case changed+s.Deleted == 0:
		return fmt.Sprintf("no file changed%s: %s, %s, checked in %s", place("in"), plural(s.Unchanged, "file", "files"), size(s.Bytes), elapsed)
	}
	return fmt.Sprintf("%s in %s (%s/s)", moved, elapsed, size(int64(float64(s.MovedBytes)/s.Elapsed.Seconds())))
}

// listChanges is empty where the headline has said it all.
func listChanges(s transfer.Summary) string {
	if s.Updated+s.Renamed+s.Deleted+s.LeftOut == 0 && (s.Added == 0 || s.Unchanged == 0) {
		return ""
	}
	var parts []string
	names := []string{"added", "updated", "renamed", "deleted", "unchanged", "left out"}
	for i, count := range []int64{s.Added, s.Updated, s.Renamed, s.Deleted, s.Unchanged, s.LeftOut} {
		if count > 0 {
			parts = append(parts, humanize.Comma(count)+" "+names[i])
		}
	}
	return strings.Join(parts, ", ")
}

func describeBytes(s transfer.Summary) string {
	text := size(s.WireBytes) + " on the wire"
	if ratio := compression(s.MovedBytes, s.WireBytes); ratio != "" {
		text += " (" + ratio + ")"
	}
	if s.DeltaBytes > 0 {
		text += ", " + size(s.DeltaBytes) + " as a difference from the base"
	}
	if s.ReusedBytes > 0 {
		text += ", " + size(s.ReusedBytes) + " already there"
	}
	if s.GPUBytes > 0 {
		text += ", " + size(s.GPUBytes) + " through the GPU"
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
