package meet

import "github.com/warp/warp/internal/ssh"

// expandBase reads the path of a far end's base as its other paths are read.
func expandBase(options any) error {
	for s := range settingsOf(options) {
		if s.name == "Base" && !s.value.IsZero() {
			path, err := ssh.ExpandBase(s.value.String())
			s.value.SetString(path)
			return err
		}
	}
	return nil
}
