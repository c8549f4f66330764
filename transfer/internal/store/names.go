package store

import (
	"crypto/rand"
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

// privateName is for a file that no later session needs to find.
func privateName() string {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	return statePrefix + hex.EncodeToString(random[:]) + partialSuffix
}

func journalName(partial string) string {
	return strings.TrimSuffix(partial, partialSuffix) + journalSuffix
}

// IsState reports whether a name is of the form that partial files and journals have.
func IsState(name string) bool {
	return strings.HasPrefix(name, ".") && stateName.MatchString(name)
}

// StateNames returns the names of the partial file and the journal from which a file resumes.
func StateNames(name string) (partial, journal string) {
	partial = partialName(name)
	return partial, journalName(partial)
}

func checkName(name string) error {
	if IsState(name) {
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
