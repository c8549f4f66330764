package stamp

import (
	"hash/fnv"
	"os"
	"sync"
)

// Host identifies this host and, on Linux, its present boot. Device numbers and locks mean the
// same to two programs only if they agree on it.
var Host = sync.OnceValue(func() uint64 {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		name, _ := os.Hostname()
		id = []byte(name)
	}
	hash := fnv.New64a()
	hash.Write(id)
	return hash.Sum64()
})
