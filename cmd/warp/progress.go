package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/warp/warp/transfer"
)

const (
	rateWindow   = 3 * time.Second
	logPeriod    = 10 * time.Second
	redrawPeriod = 100 * time.Millisecond
	minBar       = 10
	maxBar       = 30
)

// A progressView keeps one line up to date on a terminal, and adds a line now
// and then to a log.
type progressView struct {
	history []progressSample
	drawn   int // columns in use on the terminal
	drawnAt time.Time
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
		v.draw(progressLine(p, rate, width-1), width-1)
	case v.logged.IsZero() || p.Phase == "waiting":
		v.logged = now
	case now.Sub(v.logged) >= logPeriod:
		v.logged = now
		fmt.Fprintln(os.Stderr, strings.Join(progressFields(p, rate), "  "))
	}
}

// showCount draws the progress of work that is counted in items, and clears it after the last.
func (v *progressView) showCount(label string, done, total int) {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	switch {
	case done >= total:
		v.clear()
	case err == nil && time.Since(v.drawnAt) > redrawPeriod:
		fields := []string{percent(int64(done), int64(total)), fmt.Sprintf("%d of %d %s", done, total, label)}
		v.draw(barLine(int64(done), int64(total), fields, width-1), width-1)
	}
}

func (v *progressView) draw(line string, width int) {
	fmt.Fprintf(os.Stderr, "\r%-*s", min(v.drawn, width), line)
	v.drawn, v.drawnAt = utf8.RuneCountInString(line), time.Now()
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
	if p.Receivers > 0 {
		return fleetFields(p, rate)
	}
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
		fields = append(fields, percent(p.Bytes, p.TotalBytes), speed)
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

func percent(done, total int64) string {
	return fmt.Sprintf("%3d%%", int(100*float64(done)/float64(total)))
}

func progressLine(p transfer.Progress, rate float64, width int) string {
	if p.Phase == "waiting" {
		p.TotalBytes = 0
	}
	return barLine(p.Bytes, p.TotalBytes, progressFields(p, rate), width)
}

// barLine fits the fields into width columns, after a bar if the total is known and the bar fits too.
func barLine(done, total int64, fields []string, width int) string {
	var kept []string
	for _, field := range fields {
		if kept = append(kept, field); len(strings.Join(kept, "  ")) > width {
			kept = kept[:len(kept)-1]
		}
	}
	line := strings.Join(kept, "  ")
	// The bar's length depends on the width alone, so that it does not jitter.
	const fieldsWidth = 60
	length := min(width-fieldsWidth, maxBar)
	if length < minBar || len(line)+length+3 > width || total == 0 {
		return line
	}
	return renderBar(done, total, length) + " " + line
}

// renderBar returns the bar alone, in brackets: the fields give the percentage in logs too.
func renderBar(done, total int64, length int) string {
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(length),
		progressbar.OptionSetTheme(progressbar.Theme{Saucer: "=", SaucerPadding: " ", BarStart: "[", BarEnd: "]"}),
		progressbar.OptionSetRenderBlankState(true))
	_ = bar.Set64(min(done, total)) // io.Discard cannot fail
	text := bar.String()
	return text[strings.Index(text, "[") : strings.Index(text, "]")+1]
}
