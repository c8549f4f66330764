package store

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"github.com/zeebo/blake3"
)

// State lies beside the file that it belongs to, so that a rename never crosses
// a mount. Its name is a hash, so that the longest names have state too.
const (
	statePrefix   = ".warp-"
	partialSuffix = ".partial"
	journalSuffix = ".journal"
)

var (
	stateName = regexp.MustCompile(`(?i)^\.warp-[0-9a-f]{32}\.(partial|journal)$`)
	// Windows refuses these, or takes them for another name, a stream or a device.
	notForWindows = regexp.MustCompile(`(?i)[<>:"\\|?*\x00-\x1f\x{fffd}]|[. ]$|^[^.]{1,6}~[0-9]+(\.[^.]{1,3})?$|^(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\.|$)`)
)

var errUnfitName = errors.New("its file system cannot hold this name; rename the source, or send an archive")

func partialName(name string) string {
	sum := blake3.Sum256([]byte(name))
	return statePrefix + hex.EncodeToString(sum[:16]) + partialSuffix
}

func journalName(partial string) string {
	return strings.TrimSuffix(partial, partialSuffix) + journalSuffix
}

func isState(name string) bool {
	return name[0] == '.' && stateName.MatchString(name)
}

func checkName(name string) error {
	if isState(name) {
		return errors.New("warp keeps such names for its resume state")
	}
	if runtime.GOOS == "windows" && notForWindows.MatchString(name) {
		return errUnfitName
	}
	return nil
}

// explainName replaces the odd errors with which FAT, NTFS and SMB refuse a name.
func explainName(name string, err error) error {
	if (errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EILSEQ) || errors.Is(err, fs.ErrNotExist)) && notForWindows.MatchString(name) {
		return errUnfitName
	}
	return err
}
