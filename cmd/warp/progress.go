package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/warp/warp/transfer"
)

const (
	rateWindow = 3 * time.Second
	logPeriod  = 10 * time.Second
	minBar     = 10
	maxBar     = 30
)

// A progressView keeps one line up to date on a terminal, and adds a line now
// and then to a log.
type progressView struct {
	history []progressSample
	drawn   int // columns in use on the terminal
	logged  time.Time
}

type progressSample struct {
	at    time.Time
	bytes int64
}

func (v *progressView) show(p transfer.Progress) {
	now := time.Now()
	rate := v.rate(now, p)
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	switch {
	case err == nil && width > 1:
		line := []rune(progressLine(p, rate, width-1))
		fmt.Fprintf(os.Stderr, "\r%-*s", min(v.drawn, width-1), string(line))
		v.drawn = len(line)
	case v.logged.IsZero() || p.Phase == "waiting":
		v.logged = now
	case now.Sub(v.logged) >= logPeriod:
		v.logged = now
		fmt.Fprintln(os.Stderr, strings.Join(progressFields(p, rate), "  "))
	}
}

func (v *progressView) clear() {
	if v.drawn > 0 {
		fmt.Fprintf(os.Stderr, "\r%*s\r", v.drawn, "")
		v.drawn = 0
	}
}

// rate returns the bytes a second of the last few seconds.
func (v *progressView) rate(now time.Time, p transfer.Progress) float64 {
	if p.Phase == "waiting" {
		v.history = nil
		return 0
	}
	v.history = append(v.history, progressSample{now, p.Bytes})
	// On a slow link a frame takes longer than the window, which then stretches to hold one.
	for len(v.history) > 2 && now.Sub(v.history[1].at) > rateWindow && v.history[1].bytes < p.Bytes {
		v.history = v.history[1:]
	}
	first := v.history[0]
	return max(0, float64(p.Bytes-first.bytes)/max(now.Sub(first.at), time.Millisecond).Seconds())
}

// progressFields returns what there is to say, the most useful first.
func progressFields(p transfer.Progress, rate float64) []string {
	switch p.Phase {
	case "waiting":
		return []string{"waiting for the peer"}
	case "syncing":
		return []string{"flushing to disk"}
	}
	var fields []string
	if p.Phase == "checking" {
		fields = append(fields, "checking")
	}
	amount, speed := size(p.Bytes), size(int64(rate))+"/s"
	if p.TotalBytes == 0 {
		fields = append(fields, amount, speed)
	} else {
		fields = append(fields, fmt.Sprintf("%3.0f%%", 100*float64(p.Bytes)/float64(p.TotalBytes)), speed)
		if left := float64(p.TotalBytes-p.Bytes) / rate; left < 1e7 {
			fields = append(fields, (time.Duration(left+0.5)*time.Second).String()+" left")
		}
		fields = append(fields, amount+" of "+size(p.TotalBytes))
	}
	if ratio := compression(p.MovedBytes, p.WireBytes); ratio != "" {
		fields = append(fields, ratio)
	}
	return fields
}

// progressLine fits the fields into width columns, behind a bar where there is room.
func progressLine(p transfer.Progress, rate float64, width int) string {
	var line string
	for _, field := range progressFields(p, rate) {
		if longer := strings.TrimPrefix(line+"  "+field, "  "); len(longer) <= width {
			line = longer
		}
	}
	// The bar's length depends on the width alone, so that it does not jitter.
	const fieldsRoom = 60
	bar := min(width-fieldsRoom, maxBar)
	if bar < minBar || len(line)+bar+3 > width || p.TotalBytes == 0 || p.Phase == "waiting" {
		return line
	}
	filled := int(float64(bar) * float64(p.Bytes) / float64(p.TotalBytes))
	return "[" + strings.Repeat("=", filled) + strings.Repeat(" ", bar-filled) + "] " + line
}
