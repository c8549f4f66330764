// Command warp sends files from one host to another.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/warp/warp/transfer"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitIncomplete  = 3
	exitInterrupted = 130
)

func main() {
	runtime.KeepAlive(minHeap)
	ctx := watchSignals()
	out := newOutput()
	root := rootCommand(out)
	started := false
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		started = true
		command.Flags().Visit(mendPathFlag)
	}
	limitSlideMemory()
	shortenCUDAStart()
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
	case errors.Is(err, transfer.ErrIncomplete):
		os.Exit(exitIncomplete)
	case ctx.Err() != nil:
		out.fail(transfer.ErrorKind(ctx.Err()), interruption(command))
		os.Exit(exitInterrupted)
	case !started || errors.Is(err, transfer.ErrUsage):
		out.fail(transfer.ErrorKind(transfer.ErrUsage), fmt.Sprintf("%s (see `%s --help`)", oneLine(err), command.CommandPath()))
		os.Exit(exitUsage)
	default:
		out.fail(transfer.ErrorKind(err), err.Error())
		os.Exit(exitFailed)
	}
}

func rootCommand(out *output) *cobra.Command {
	root := &cobra.Command{
		Use:   "warp",
		Short: "Send files from one host to another, fast and verified",
		Example: `  warp send checkpoints/     # prints the line to paste on the other host
  warp send checkpoints/ --to gpu-box:/data
  warp sync data gpu-box:data --delete
  warp doctor`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(sendCommand(out), receiveCommand(out), syncCommand(out), slideCommand(out), relayCommand(out), benchCommand(out), doctorCommand(out), farEndCommand(), versionCommand())
	leadWithExamples(root)
	return root
}

// A usageError is a transfer.ErrUsage with its own text.
type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, transfer.ErrUsage} }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
