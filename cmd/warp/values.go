package main

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/internal/ssh"
)

func withoutBlanks(text string) string { return strings.Join(strings.Fields(text), "") }

func parseDevices(text string) (devices []int, err error) {
	for field := range strings.SplitSeq(text, ",") {
		device, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || device < 0 {
			return nil, errors.New("give GPU numbers such as 0 or 0,1")
		}
		devices = append(devices, device)
	}
	return devices, nil
}

var (
	durationTerm  = regexp.MustCompile(`^([0-9.]+)([^0-9.]+)`)
	durationUnits = map[time.Duration][]string{
		time.Nanosecond:    {"ns"},
		time.Microsecond:   {"us", "µs", "μs"},
		time.Millisecond:   {"ms", "msec"},
		time.Second:        {"s", "sec", "secs", "second", "seconds"},
		time.Minute:        {"m", "min", "mins", "minute", "minutes"},
		time.Hour:          {"h", "hr", "hrs", "hour", "hours"},
		24 * time.Hour:     {"d", "day", "days"},
		7 * 24 * time.Hour: {"w", "week", "weeks"},
	}
	errDuration = errors.New("give a duration with its unit, such as 30s, 10m, 2h or 1d")
)

// parseDuration reads a sum of terms such as "1d 12h" or "5 minutes".
func parseDuration(text string) (time.Duration, error) {
	var sum float64
	for rest := strings.TrimPrefix(strings.ToLower(withoutBlanks(text)), "+"); rest != ""; {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, errDuration
		}
		number, err := strconv.ParseFloat(term[1], 64)
		unit := durationUnit(term[2])
		if err != nil || unit == 0 {
			return 0, errDuration
		}
		sum, rest = sum+number*float64(unit), rest[len(term[0]):]
	}
	if sum < 1 || sum >= math.MaxInt64 {
		return 0, errDuration
	}
	return time.Duration(math.Round(sum)), nil
}

func durationUnit(name string) time.Duration {
	for unit, names := range durationUnits {
		if slices.Contains(names, name) {
			return unit
		}
	}
	return 0
}

var (
	ratePattern = regexp.MustCompile(`^([0-9.]+)((?i)[kmgt]i?)?((?i)bits?|bytes?|b)?((?i)/s|/sec|ps)?$`)
	errRate     = errors.New("give a rate such as 50M, 50MB/s, 50MiB or 400Mbit, or none")
)

// parseRate returns bytes a second, or 0 for no limit. Letter case matters only where it tells bits from bytes.
func parseRate(text string) (int64, error) {
	text = withoutBlanks(text)
	if slices.Contains([]string{"none", "off", "unlimited"}, strings.ToLower(text)) {
		return 0, nil
	}
	match := ratePattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errRate
	}
	number, prefix, unit, per := match[1], match[2], match[3], strings.ToLower(match[4])
	rate, err := humanize.ParseBytes(number + prefix)
	switch {
	case err != nil || rate > math.MaxInt64-7:
		return 0, errRate
	case rate == 0 && strings.Trim(number, "0.") != "":
		return 0, errors.New("that is less than a byte a second: add a unit, as in " + number + "M")
	case strings.HasPrefix(strings.ToLower(unit), "bit"), unit == "b" && per == "ps":
		return int64(rate+7) / 8, nil
	case unit == "b" && prefix != "k" && prefix != strings.ToLower(prefix):
		return 0, errors.New("a small b may mean bits or bytes: write " + prefix + "bit or " + prefix + "B")
	}
	return int64(rate), nil
}

// localPath mends what a shell leaves in a path: the carriage return of a script that was saved
// on Windows, and a ~ in quotes or after "=". A path that exists as typed stays as it is.
func localPath(typed string) string {
	if _, err := os.Lstat(typed); err == nil {
		return typed
	}
	path := strings.TrimRight(typed, "\r")
	if strings.HasPrefix(path, "~") {
		if expanded, err := ssh.ExpandPath(filepath.ToSlash(path)); err == nil {
			return expanded
		}
	}
	return path
}
