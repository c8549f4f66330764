package main

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

const usageTemplate = `{{if .HasExample}}Examples:
{{.Example}}

{{end}}Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}

Each has its own --help.
{{else}}{{.UseLine}}
{{flagSections .}}{{end}}`

// flagGroups are the sections of help, in order. A flag that none names is listed under the
// condition that its usage starts with, or else under the first heading.
var flagGroups = []struct{ heading, names string }{
	{"Flags", ""},
	{"What to send", "as name exclude include exclude-from files-from follow-links growing base shard slide deidentify"},
	{"At the receiver", "out overwrite yes delete max-delete verify atomic owners xattrs chmod slide-format dicom-tags"},
	{"Finding the peer", "to from hosts receivers listen connect relay interface timeout"},
	{withSSH, "ssh ssh-only remote-warp remote-engine remote-device remote-base install"},
	{"Speed", "limit codec engine device batch-size transport lanes"},
	{"Output", "dry-run verbose json quiet checksums help"},
}

// otherHeadings are for flags that belong elsewhere in one command.
var otherHeadings = map[string]string{"receive --base": "At the receiver", "send --dicom-tags": "What to send"}

const (
	withSSH   = "With ssh"
	sshSuffix = ", with ssh" // for the flags that concern the other host
	withSlide = "With --slide"
	// A command with no more flags than this lists them in one section.
	fewFlags = 8
)

// flagCondition matches the start of a usage such as "with ssh: with --slide: ", and captures the last condition.
var flagCondition = regexp.MustCompile(`^(?:with ([^:]+): )+`)

func leadWithExamples(root *cobra.Command) {
	cobra.AddTemplateFunc("flagSections", flagSections)
	root.SetUsageTemplate(usageTemplate)
}

func flagSections(command *cobra.Command) (text string) {
	var flags []*pflag.Flag
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag) })
	grouped := len(flags) > fewFlags && command.Parent() == command.Root()
	var headings []string
	for _, group := range flagGroups {
		headings = append(headings, group.heading, group.heading+sshSuffix)
	}
	if grouped {
		slices.SortStableFunc(flags, func(a, b *pflag.Flag) int { return flagRank(a) - flagRank(b) })
	}
	sections := map[string]*pflag.FlagSet{}
	for _, flag := range flags {
		heading, shown := headings[0], *flag
		if grouped {
			heading, shown.Usage = placeFlag(flag)
			heading = cmp.Or(otherHeadings[command.Name()+" --"+flag.Name], heading)
		}
		if !slices.Contains(headings, heading) {
			headings = append(headings, heading)
		}
		if sections[heading] == nil {
			sections[heading] = &pflag.FlagSet{}
		}
		sections[heading].AddFlag(&shown)
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 without a terminal
	width = cmp.Or(width, 100)
	for _, heading := range headings {
		switch section := sections[heading]; {
		case section == nil:
		case heading == withSlide:
			var names []string
			section.VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
			text += "\n" + heading + " (see `warp slide encode --help`):\n" + wrap("  "+strings.Join(names, ", "), width-1, "  ")
		default:
			text += "\n" + heading + ":\n" + section.FlagUsagesWrapped(width)
		}
	}
	return text
}

// flagRank orders flags as flagGroups does, after those that it does not name.
func flagRank(flag *pflag.Flag) int {
	var names []string
	for _, group := range flagGroups {
		names = append(names, strings.Fields(group.names)...)
	}
	return slices.Index(names, flag.Name)
}

// placeFlag returns the heading under which a flag is listed, and its usage there.
func placeFlag(flag *pflag.Flag) (heading, usage string) {
	heading, usage = flagGroups[0].heading, flag.Usage
	if match := flagCondition.FindStringSubmatch(usage); match != nil {
		heading, usage = "With "+match[1], usage[len(match[0]):]
	}
	for _, group := range flagGroups {
		if !slices.Contains(strings.Fields(group.names), flag.Name) {
			continue
		}
		if heading == withSSH && group.heading != withSSH {
			return group.heading + sshSuffix, usage
		}
		return group.heading, usage
	}
	return heading, usage
}

// oneLine joins the lines on which cobra suggests other commands.
func oneLine(err error) string {
	message, suggestions, found := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
	if !found {
		return message
	}
	return message + ". Did you mean " + strings.Join(strings.Fields(suggestions), " or ") + "?"
}
