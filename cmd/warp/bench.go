package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/warp/warp/transfer"
)

var benchPhases = map[string]string{
	"host":    "measuring the disk and the engines",
	"waiting": "waiting for the peer",
	"link":    "measuring the link",
	"trial":   "timing a trial transfer",
}

func benchCommand(out *output) *cobra.Command {
	options := transfer.SendOptions{Far: &transfer.ReceiveOptions{}}
	var far farFlags
	var destination string
	var peers []string
	command := &cobra.Command{
		Use:   "bench [PATH...]",
		Short: "Find the bottleneck, and predict how long a transfer takes",
		Example: `  warp bench   # this host alone, on generated weights
  warp bench data/ --to gpu-box:/data   # with a peer that ssh starts
  warp bench data/ --listen :9277   # prints the line for the other host`,
		RunE: func(command *cobra.Command, paths []string) error {
			for _, peer := range peers {
				if options.To = peer; len(peers) > 1 || peer == "" {
					return usagef("a benchmark has one peer: give --to HOST:DIR once")
				}
			}
			relay := options.Relay // $WARP_RELAY alone does not ask for a peer
			if err := far.apply(&options.Options, "to", out); err != nil {
				return err
			}
			options.Relay = relay
			options.Ready = func(ready transfer.Ready) { out.ready(ready, &options.Options, "bench") }
			options.Notice = out.notice
			options.Progress = func(p transfer.Progress) {
				out.emit(progressEvent{Event: "progress", Phase: p.Phase})
				if !out.quiet && !out.json {
					out.println(benchPhases[p.Phase])
				}
			}
			found, err := transfer.Bench(command.Context(), paths, destination, options)
			if err != nil {
				return err
			}
			if out.emit(newBenchEvent(found)); !out.json {
				fmt.Print(drawBenchmark(found, columns(os.Stdout)))
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVarP(&destination, "out", "o", ".", "measure writing in `DIR`; nothing stays there")
	addSenderFlags(flags, &options)
	addSenderBaseFlag(flags, &options.Base)
	addCommonFlags(flags, &options.Options, out)
	flags.Lookup("relay").Usage = "meet the peer at the relay `ADDR`"
	flags.StringArrayVar(&peers, "to", nil, "start the peer through ssh, to measure writing in `[USER@]HOST:DIR`")
	far = addFarFlags(flags, &options.Options, &options.Far.Options, func(flags *pflag.FlagSet) { addRemoteBaseFlag(flags, &options.Far.Base) })
	return command
}

type benchEvent struct {
	Event            string      `json:"event"`
	Rates            []rateField `json:"rates"`
	Codec            string      `json:"codec"`
	Path             string      `json:"path"`
	RTTSeconds       float64     `json:"rtt_seconds"`
	Sends            bool        `json:"sends"`
	Files            int64       `json:"files"`
	Bytes            int64       `json:"bytes"`
	WireBytes        int64       `json:"wire_bytes"`
	Generated        bool        `json:"generated"`
	Partial          bool        `json:"partial"`
	PredictedSeconds float64     `json:"predicted_seconds"`
	Bottleneck       string      `json:"bottleneck"`
	GPUHelps         bool        `json:"gpu_helps"`
	GPUVerdict       string      `json:"gpu_verdict"`
	NoGPU            string      `json:"no_gpu,omitempty"`
}

type rateField struct {
	Where          string   `json:"where"`
	Stage          string   `json:"stage"`
	BytesPerSecond int64    `json:"bytes_per_second"`
	Loss           *float64 `json:"loss,omitempty"`
}

func newBenchEvent(b *transfer.Benchmark) benchEvent {
	var rates []rateField
	for _, r := range b.Rates() {
		field := rateField{Where: r.Where, Stage: strings.ReplaceAll(strings.ToLower(r.Stage), " ", "_"), BytesPerSecond: r.BytesPerSecond}
		if r.Where == "link" {
			field.Loss = &r.Loss
		}
		rates = append(rates, field)
	}
	helps, verdict := b.JudgeGPU()
	return benchEvent{
		"bench", rates, b.Codec.String(), b.Path, b.RTT.Seconds(), b.Sends, b.Files, b.Bytes, b.WireBytes, b.Generated, b.Partial,
		b.Time.Seconds(), b.Bottleneck.String(), helps, verdict, whyNoGPU(b),
	}
}

func whyNoGPU(b *transfer.Benchmark) string {
	if b.NoGPU == nil {
		return ""
	}
	return strings.TrimPrefix(b.NoGPU.Error(), "no usable GPU: ")
}
