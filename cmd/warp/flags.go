package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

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
	flags.Func("interface", "after meeting through ssh or a relay, connect directly only on the interface `NAME`", func(text string) error {
		options.Interface = strings.TrimSpace(text)
		return nil
	})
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
	flags.BoolVarP(&out.quiet, "quiet", "q", false, "print only errors, and a generated code")
}
