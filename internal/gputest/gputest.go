// Package gputest decides whether tests that need a GPU run.
package gputest

import (
	"os"
	"sync"
	"testing"

	"github.com/warp/warp/internal/cudadriver"
)

// The device stays open, which spares every later test the making of a context.
var open = sync.OnceValues(func() (*cudadriver.Device, error) { return cudadriver.Open(0) })

// Require skips the test on a host with no GPU, or fails it under WARP_REQUIRE_GPU=1.
func Require(t testing.TB) {
	t.Helper()
	if _, err := open(); err != nil {
		if os.Getenv("WARP_REQUIRE_GPU") == "1" {
			t.Fatalf("WARP_REQUIRE_GPU is set, but: %v", err)
		}
		t.Skipf("no GPU: %v", err)
	}
}
