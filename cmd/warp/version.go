package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/warp/warp/protocol"
)

// release also names what make dist builds.
const release = "1.0.0"

// version adds what tells two builds of one release apart.
func version() string {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	text := fmt.Sprintf("warp %s (protocol %d, %s, %s/%s", release, protocol.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if tags := settings["-tags"]; tags != "" {
		text += ", " + tags
	}
	if commit := settings["vcs.revision"]; commit != "" {
		text += fmt.Sprintf(", commit %.10s", commit)
	}
	if settings["vcs.modified"] == "true" {
		text += " with changes"
	}
	return text + ")"
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print warp's version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println(version()) },
	}
}
