package store

// FlushVolume does nothing: only an administrator may flush a volume, and NTFS journals its names.
func FlushVolume(string) error { return nil }
