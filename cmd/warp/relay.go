package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/warp/warp/transfer"
)

func relayCommand(out *output) *cobra.Command {
	options := transfer.DefaultRelayOptions()
	options.Token = strings.TrimSpace(os.Getenv("WARP_RELAY_TOKEN"))
	command := &cobra.Command{
		Use:   "relay",
		Short: "Be the meeting point for hosts that cannot reach each other",
		Long: `Be the meeting point for hosts that cannot reach each other.

If WARP_RELAY_TOKEN is set, clients need the same value. /healthz and /metrics
answer HTTP on the same port.`,
		Example: `  warp relay --listen :9277
  warp send data/ --relay relay.example.org`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Ready = func(address string) {
				out.emit(readyEvent{Event: "ready", Addresses: []string{address}})
				out.println(fmt.Sprintf("warp: relay listening on %s, TCP and UDP", address))
			}
			return transfer.ServeRelay(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Listen, "listen", options.Listen, "listen at `ADDR` ([HOST]:PORT), TCP and UDP")
	flags.IntVar(&options.Rooms, "rooms", options.Rooms, "serve at most `N` transfers at once")
	flags.Func("limit", "forward at most `RATE` for each transfer: 50M, 50MiB, 400Mbit", func(text string) (err error) {
		options.Limit, err = parseRate(text)
		return err
	})
	flags.IntVar(&options.RequestRate, "request-rate", options.RequestRate, "let one address open rooms, or be refused, `N` times a second")
	flags.Func("idle", "close rooms and connections that go unused for `DURATION` (default 1h)", func(text string) (err error) {
		options.Idle, err = parseDuration(text)
		return err
	})
	flags.BoolVar(&out.json, "json", false, "write events as JSON, one a line")
	return command
}
