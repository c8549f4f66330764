package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/warp/warp/transfer"
)

// columns returns how long a line may be, short of the last column, where some terminals wrap.
func columns(file *os.File) int {
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
		return min(width-1, 100)
	}
	return 79
}

// wrap breaks text into lines of at most width columns, and indents all but the first.
func wrap(text string, width int, indent string) string {
	var lines []string
	var line string
	for word := range strings.SplitSeq(text, " ") {
		switch {
		case utf8.RuneCountInString(line+word) <= width || strings.TrimSpace(line) == "":
			line += word + " "
		case word != "":
			lines, line = append(lines, strings.TrimRight(line, " ")), indent+word+" "
		}
	}
	return strings.Join(append(lines, strings.TrimRight(line, " ")), "\n") + "\n"
}

func drawBenchmark(b *transfer.Benchmark, width int) string {
	var text strings.Builder
	say := func(format string, args ...any) { text.WriteString(wrap(fmt.Sprintf(format, args...), width, "")) }
	headings := map[string]string{
		"host": "This host, with " + b.Codec.String(),
		"link": fmt.Sprintf("Link: %s, round trip %s", printable(b.Path), roughly(b.RTT)),
		"peer": "Peer",
	}
	bar := barScale(b.Rates(), width-len("  PCIe download  1.0 GB/s "+" "))
	var where string
	var losses []string
	for _, r := range b.Rates() {
		if r.Where != where {
			where = r.Where
			text.WriteString("\n")
			say("%s", headings[where])
		}
		row := fmt.Sprintf("  %-14s %7s/s %s", r.Stage, size(r.BytesPerSecond), bar(r.BytesPerSecond))
		text.WriteString(strings.TrimRight(row, " ") + "\n")
		if r.Where == "link" {
			losses = append(losses, fmt.Sprintf("%s %.2f%%", r.Stage, 100*r.Loss))
		}
	}
	text.WriteString("\n")
	say("The bars are on a log scale.")
	if b.NoGPU != nil {
		say("No GPU was measured: %s.", printable(whyNoGPU(b)))
	}
	say("Packets lost at full speed: %s.", strings.Join(losses, ", "))
	text.WriteString("\n")
	say("Bottleneck: %s.", b.Bottleneck)
	_, verdict := b.JudgeGPU()
	say("%s", verdict)
	say("%s", prediction(b))
	return text.String()
}

// barScale is logarithmic, since a GPU's stages can be 10,000 times as fast as a link.
func barScale(rates []transfer.BenchmarkRate, width int) func(rate int64) string {
	low, high := math.Inf(1), 0.0
	for _, r := range rates {
		if r.BytesPerSecond > 0 {
			low, high = min(low, float64(r.BytesPerSecond)/2), max(high, float64(r.BytesPerSecond))
		}
	}
	return func(rate int64) string {
		if rate == 0 || width < 1 {
			return ""
		}
		return strings.Repeat("█", max(1, int(math.Round(float64(width)*math.Log(float64(rate)/low)/math.Log(high/low)))))
	}
}

func prediction(b *transfer.Benchmark) string {
	job := plural(b.Files, "file", "files") + ", " + size(b.Bytes) + ","
	switch {
	case b.Generated:
		job = size(b.Bytes) + " of generated weights"
	case b.Partial:
		job = "the first " + job
	}
	direction := "Sending"
	if !b.Sends {
		direction = "Receiving"
	}
	details := size(int64(float64(b.Bytes)/max(b.Time, time.Microsecond).Seconds())) + "/s"
	if ratio := compression(b.Bytes, b.WireBytes); ratio != "" {
		details += ", compressed " + ratio
	}
	text := fmt.Sprintf("%s %s would take about %s (%s).", direction, job, roughly(b.Time), details)
	if b.Partial {
		text += " There are more, which there was no time to count."
	}
	return text
}

// roughly keeps two or three digits.
func roughly(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d >= 200*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}
