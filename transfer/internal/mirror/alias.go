package mirror

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A file system that ignores letter case, or how accents are composed, takes "readme" for the
// "README" that it has. Deleting README, which the source lacks, would then delete readme.

// lookForAlias asks the file system about a listed name that its directory does not show.
func (t *Target) lookForAlias(dir *level, path string) {
	if len(dir.names) == 0 {
		return
	}
	if _, err := os.Lstat(local(t.scanner.top, path)); err == nil {
		_, name := split(path)
		dir.aliases = append(dir.aliases, name)
	}
}

func fold(name string) string {
	return strings.ToUpper(norm.NFC.String(name))
}

// resolveAliases has each old spelling renamed, unless the source has that one too.
func (t *Target) resolveAliases(dir *level) {
	if len(dir.aliases) == 0 {
		return
	}
	spellings := map[string]string{}
	for _, name := range dir.names {
		spellings[fold(name)] = name
	}
	for _, name := range dir.aliases {
		old, ok := spellings[fold(name)]
		switch _, unlisted := slices.BinarySearch(dir.unlisted, old); {
		case !ok: // somebody has made it since the directory was read
		case unlisted && t.respelled[join(dir.path, old)] == "":
			t.respelled[join(dir.path, old)] = name
		default:
			t.obstacles[join(dir.path, name)] = obstacle{conflict: errCollision}
		}
	}
}

func (t *Target) isRespelled(path string) bool {
	for ; path != "" && len(t.respelled) > 0; path, _ = split(path) {
		if t.respelled[path] != "" {
			return true
		}
	}
	return false
}
