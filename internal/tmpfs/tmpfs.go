// Package tmpfs fills files in memory quickly, with huge pages and through mappings. Linux lets
// only one write into a file at a time, which is slower than a GPU; copies through mappings run side by side.
//
// A mapping cannot name the cause of a failure, such as a full disk. So writes here only report
// success, and the caller repeats a failed one as a plain write. On other systems they all fail.
package tmpfs

// A Mapping is a range of a file. Writes to the zero Mapping fail.
type Mapping struct {
	pages []byte
	start int64
}

func length(parts [][]byte) (total int64) {
	for _, part := range parts {
		total += int64(len(part))
	}
	return total
}
