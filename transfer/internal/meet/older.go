package meet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/warp/warp/transfer/internal/failure"
)

var (
	// releaseRefusal is what the first release says of a setting that it lacks. It reports no kind of error.
	releaseRefusal = regexp.MustCompile(`cannot take an option.*unknown field "(\w+)"`)
	wordStart      = regexp.MustCompile(`([a-z])([A-Z])`)
	// irregularFlags are those that are not their setting's name with hyphens.
	irregularFlags = map[string]string{"Base": "--remote-base", "Files": "--files-from", "SSHOnly": "--ssh-only", "Codec": "this --codec"}
)

// flagFor returns what the user has typed for a setting.
func flagFor(setting string) string {
	if flag, ok := irregularFlags[setting]; ok {
		return flag
	}
	return "--" + strings.ToLower(wordStart.ReplaceAllString(setting, "$1-$2"))
}

// explain returns the error for a far end's report of a failure.
func (r *request) explain(host string, failed report) error {
	if failed.Usage {
		return failure.Usagef("%s: %s", host, failed.Error)
	}
	match := releaseRefusal.FindStringSubmatch(failed.Error)
	if match == nil {
		return failure.FromPeer(fmt.Errorf("%w: %s: %s", failure.ErrPeer, host, failed.Error), failed.Kind)
	}
	lacking := flagFor(match[1])
	if r.Settings["Sync"] != nil { // the far end names whichever setting it meets first
		lacking = "sync"
	}
	return failure.Mark(fmt.Errorf("warp on %s is too old for %s, and nothing was changed: update it, or add --install", host, lacking), failure.ErrPeer)
}
