package transfer

import (
	"cmp"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/receive"
)

// sendAndDiscard runs both ends over loopback, with a receiver that verifies every file and writes none.
func sendAndDiscard(tb testing.TB, source, out, engine string) (sent, received Summary) {
	ends, ctx := errgroup.WithContext(tb.Context())
	sender := SendOptions{Options: Options{Listen: "127.0.0.1:0", Engine: engine}}
	sender.Ready = func(ready Ready) {
		ends.Go(func() (err error) {
			options := ReceiveOptions{Options: Options{Code: ready.Code, Connect: ready.Addresses[0], Engine: engine}}
			received, err = runReceiver(ctx, &receive.Job{Options: &options, Out: out, Discard: true}, &options.Options, meet.ByCode)
			return err
		})
	}
	ends.Go(func() (err error) {
		sent, err = Send(ctx, []string{source}, sender)
		return err
	})
	if err := ends.Wait(); err != nil {
		tb.Fatal(err)
	}
	return sent, received
}

func TestADiscardingReceiverTakesAllAndWritesNothing(t *testing.T) {
	source, out := t.TempDir(), t.TempDir()
	testtree.Write(t, source, "dir/file", testtree.Random(3*mebibyte, 1))
	_, received := sendAndDiscard(t, source, out, "cpu")
	if left, err := os.ReadDir(out); err != nil || len(left) > 0 || received.WireBytes < 3*mebibyte || received.Files != 1 {
		t.Errorf("%d entries are left (%v) after %+v", len(left), err, received)
	}
}

// BenchmarkDiscard sends WARP_BENCH_SOURCE, or else generated weights, with the engine in WARP_BENCH_ENGINE.
// Pairing and the start of any GPU count.
func BenchmarkDiscard(b *testing.B) {
	source := os.Getenv("WARP_BENCH_SOURCE")
	if source == "" {
		weights := make([]byte, 256*mebibyte)
		sample.Weights(weights, 1)
		source = b.TempDir() + "/weights"
		if err := os.WriteFile(source, weights, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	var bytes, sealed, opened float64
	out, before := b.TempDir(), cpuTime()
	for b.Loop() {
		sent, received := sendAndDiscard(b, source, out, cmp.Or(os.Getenv("WARP_BENCH_ENGINE"), "auto"))
		bytes, sealed, opened = bytes+float64(sent.Bytes), sealed+float64(sent.GPUBytes), opened+float64(received.GPUBytes)
	}
	b.ReportMetric(bytes/1e9/b.Elapsed().Seconds(), "GB/s")
	b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "CPU-s")
	b.ReportMetric(100*sealed/bytes, "%-sealed-on-GPU")
	b.ReportMetric(100*opened/bytes, "%-opened-on-GPU")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
