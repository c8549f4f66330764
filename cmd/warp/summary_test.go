package main

import (
	"testing"
	"time"

	"github.com/warp/warp/transfer"
)

func TestTheSummarySaysWhatChangedAndWhere(t *testing.T) {
	const path = "\n  path: direct over TCP"
	for want, s := range map[string]transfer.Summary{
		"sent 2 files, 6.0 MB, to box:d in 2s (3.0 MB/s)\n  3.0 MB on the wire (2.00×)" + path: {
			Files: 2, Added: 2, Bytes: 6e6, MovedBytes: 6e6, WireBytes: 3e6,
		},
		"no file changed in box:d: 10,006 files, 397 MB, checked in 2s" + path: {
			Files: 10006, Unchanged: 10006, Bytes: 397e6, ReusedBytes: 397e6,
		},
		"sent 3 files, 4.0 MB, to box:d in 2s (2.0 MB/s)\n  1 added, 2 updated, 4 deleted, 9 unchanged, 1 left out\n  4.0 MB on the wire, 50 MB already there" + path: {
			Files: 12, Added: 1, Updated: 2, Deleted: 4, Unchanged: 9, LeftOut: 1, Bytes: 54e6, MovedBytes: 4e6, WireBytes: 4e6, ReusedBytes: 50e6,
		},
		"no file changed in box:d: 0 files, 0 B, checked in 2s\n  1 left out" + path: {LeftOut: 1},
		"dry run: would have sent 1 file, 5 B, to box:d\n  1 updated":                {Files: 1, Updated: 1, Bytes: 5, MovedBytes: 5, DryRun: true},
	} {
		s.Elapsed, s.Path = 2*time.Second, "direct over TCP"
		if got := describe("sent", "box:d", s); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestThePromptGivesTheSize(t *testing.T) {
	names := []string{"data"}
	for want, offer := range map[string]transfer.Offer{
		"The sender offers 1,200 files, 3.0 GB:":          {Names: names, Files: 1200, Bytes: 3e9, Exact: true},
		"The sender offers at least 1,200 files, 3.0 GB:": {Names: names, Files: 1200, Bytes: 3e9},
		"The sender offers:":                              {Names: names},
	} {
		if got := question(offer, "/out"); got != want+"\n  data\nReceive into /out? [y/N] " {
			t.Errorf("%+v is asked as %q", offer, got)
		}
	}
}
