package store

import "os"

// FlushVolume puts all of the file system that holds path on stable storage.
func FlushVolume(path string) error {
	file, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return syncVolume(file)
}
