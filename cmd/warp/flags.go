package main

import (
	"errors"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/warp/warp/transfer"
)

// addCommonFlags adds the flags that both ends have.
func addCommonFlags(flags *pflag.FlagSet, options *transfer.Options, out *output) {
	flags.SortFlags = false
	options.Code, options.Timeout = os.Getenv("WARP_CODE"), 10*time.Minute
	flags.StringVar(&options.Listen, "listen", "", "wait for the peer at `ADDR` ([HOST]:PORT)")
	flags.StringVar(&options.Connect, "connect", "", "reach the peer at `ADDR` (HOST[:PORT])")
	options.RelayToken = os.Getenv("WARP_RELAY_TOKEN")
	flags.StringVar(&options.Relay, "relay", "", "meet the peer at the relay `ADDR` (default $WARP_RELAY)")
	flags.Func("timeout", "wait this `DURATION` for the peer to come or come back (default 10m)", func(text string) (err error) {
		options.Timeout, err = parseDuration(text)
		return err
	})
	flags.StringVar(&options.Engine, "engine", "auto", "the `ENGINE` that does the work: auto, cpu or gpu")
	flags.Func("device", "use the GPUs with these `NUMBERS`, such as 0,1", func(text string) (err error) {
		options.Devices, err = parseDevices(text)
		return err
	})
	flags.StringVar(&options.Transport, "transport", "auto", "the `TRANSPORT` for frames: auto, quic or tcp")
	flags.Func("lanes", "carry frames over `N` connections (default auto)", func(text string) (err error) {
		if text = strings.TrimSpace(text); strings.EqualFold(text, "auto") {
			options.Lanes = 0
		} else if options.Lanes, err = strconv.Atoi(text); err != nil || options.Lanes < 1 {
			return errors.New("give auto, or a number from 1 up")
		}
		return nil
	})
	flags.BoolVar(&out.json, "json", false, "write events as JSON, one a line")
	flags.BoolVarP(&out.quiet, "quiet", "q", false, "print only errors, and a code that was made up")
}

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

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || d <= 0 {
		return 0, errors.New("give a duration with its unit, such as 30s, 10m or 2h")
	}
	return d, nil
}

var ratePattern = regexp.MustCompile(`^([0-9.]+)((?i)[kmgt]i?)?((?i)bits?|bytes?|b)?((?i)/s|/sec|ps)?$`)

// parseRate returns bytes a second. Letter case matters only where it tells bits from bytes.
func parseRate(text string) (int64, error) {
	match := ratePattern.FindStringSubmatch(strings.Join(strings.Fields(text), ""))
	if match == nil {
		return 0, errors.New("give a rate such as 50M, 50MB/s, 50MiB or 400Mbit")
	}
	number, prefix, unit, per := match[1], match[2], match[3], strings.ToLower(match[4])
	rate, err := humanize.ParseBytes(number + prefix)
	if err != nil || rate > math.MaxInt64 {
		return 0, errors.New("give a rate such as 50M, 50MB/s, 50MiB or 400Mbit")
	}
	switch {
	case strings.HasPrefix(strings.ToLower(unit), "bit"), unit == "b" && per == "ps":
		return int64(rate+7) / 8, nil
	case unit == "b" && prefix != "k" && prefix != strings.ToLower(prefix):
		return 0, errors.New("a small b may mean bits or bytes: write " + prefix + "bit or " + prefix + "B")
	}
	return int64(rate), nil
}
