package warp_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/warp/warp"
)

// Both ends in one program, on loopback.
func Example() {
	ctx, ready := context.Background(), make(chan warp.Ready)
	go func() {
		options := warp.SendOptions{Stream: strings.NewReader("hello\n")}
		options.Listen = "127.0.0.1:0"
		options.Ready = func(r warp.Ready) { ready <- r }
		if _, err := warp.Send(ctx, []string{"-"}, options); err != nil {
			log.Fatal(err)
		}
	}()

	sender := <-ready
	options := warp.ReceiveOptions{Stream: os.Stdout}
	options.Code, options.Connect = sender.Code, sender.Addresses[0]
	summary, err := warp.Receive(ctx, "", options)
	fmt.Println(summary.Bytes, "bytes, error:", err)
	// Output:
	// hello
	// 6 bytes, error: <nil>
}

func ExampleSend() {
	var options warp.SendOptions
	options.Ready = func(r warp.Ready) { fmt.Println("code:", r.Code) }
	options.Progress = func(p warp.Progress) { fmt.Printf("\r%d of %d bytes", p.Bytes, p.TotalBytes) }
	summary, err := warp.Send(context.Background(), []string{"checkpoints"}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("\nsent", summary.Files, "files")
}

func ExampleReceive() {
	var options warp.ReceiveOptions
	options.Code, options.Connect = os.Getenv("WARP_CODE"), "sender.example"
	switch summary, err := warp.Receive(context.Background(), "downloads", options); {
	case errors.Is(err, warp.ErrWrongCode):
		fmt.Println("check the code")
	case errors.Is(err, warp.ErrIncomplete):
		fmt.Println(summary.LeftOut, "entries were left out")
	case err != nil:
		log.Fatal(err)
	}
}

// A mirror on this host. Either path could be HOST:PATH instead.
func ExampleSync() {
	mirror, err := os.MkdirTemp("", "mirror")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(mirror)

	options := warp.SyncOptions{Delete: true, MaxDelete: new(int64(100))}
	options.Files = []string{"warp.go"}
	options.File = func(f warp.File) { fmt.Println(f.Path, f.Status) }
	for range 2 {
		summary, err := warp.Sync(context.Background(), ".", mirror, options)
		fmt.Println(summary.Added, "added, error:", err)
	}
	// Output:
	// warp.go transferred
	// 1 added, error: <nil>
	// warp.go assumed
	// 0 added, error: <nil>
}
