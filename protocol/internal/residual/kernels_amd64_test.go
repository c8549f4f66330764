//go:build !purego

package residual

import "testing"

func TestNarrowerAssemblyEqualsItsTwin(t *testing.T) {
	defer func(had bool) { hasAVX512 = had }(hasAVX512)
	hasAVX512 = false
	TestAssemblyEqualsItsTwin(t)
}
