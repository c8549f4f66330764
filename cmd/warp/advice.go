package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// forOneCommand rewords advice that was written for two commands, which may come from a peer of any version.
var forOneCommand = strings.NewReplacer(
	"`warp receive --overwrite`", "--overwrite",
	"both commands again", "this command again",
	"check the address, and that the firewall lets the port through", "check that ssh reaches the host",
)

// advise fits the advice in a message to the command that was run.
func (o *output) advise(message string) string {
	if o.bySSH {
		return forOneCommand.Replace(message)
	}
	return message
}

// interruption returns what to say of a command that the user has interrupted.
func interruption(command *cobra.Command) string {
	switch command.Name() {
	case "send", "receive":
		return "interrupted; run both commands again to resume"
	case "sync":
		return "interrupted; run this command again to resume"
	}
	return "interrupted"
}
