package moves

// maxOpenFiles returns 0, because not every file system of Windows can replace a file that is open.
func maxOpenFiles() int { return 0 }
