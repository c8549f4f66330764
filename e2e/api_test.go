package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	api "github.com/warp/warp"
	"github.com/warp/warp/internal/testtree"
)

// localSSH returns options under which the far end runs on this host, through a stand-in for ssh.
func localSSH(t *testing.T) api.Options {
	script := testtree.Write(t, t.TempDir(), "ssh", []byte("#!/bin/sh\n[ \"$1\" = -G ] && exit\nfor last; do :; done\nexec sh -c \"$last\"\n"))
	must(t, os.Chmod(script, 0o755))
	return api.Options{SSH: script, RemoteWarp: warp, SSHOnly: true, Engine: "cpu"}
}

func TestGoAPIPushesAndPullsSlidesThroughSSH(t *testing.T) {
	dir, pushed, pulled := t.TempDir(), t.TempDir(), t.TempDir()
	writeTissue(t, dir, 600, 500)
	source, settings := filepath.Join(dir, "tissue.png"), api.DefaultSlideSettings()
	var arrived []string
	options := localSSH(t)
	options.SlideArrived = func(s api.Slide) { arrived = append(arrived, s.Path) }

	_, err := api.Send(t.Context(), []string{source}, api.SendOptions{Options: options, Slide: &settings, To: "box:" + pushed})
	must(t, err)
	_, err = api.Receive(t.Context(), pulled, api.ReceiveOptions{Options: options, From: []string{"box:" + source}, Far: &api.SendOptions{Slide: &settings}})
	must(t, err)
	if len(arrived) != 2 || arrived[0] != "tissue.warp.tiff" || arrived[1] != arrived[0] {
		t.Fatalf("these slides arrived: %q", arrived)
	}
	testtree.Same(t, filepath.Join(pushed, arrived[0]), filepath.Join(pulled, arrived[1]))
}

func TestGoAPIRefusesADryRunThatTheFarEndWouldNotHearOf(t *testing.T) {
	file, far := newCargo(t, 10), &api.ReceiveOptions{Options: api.Options{DryRun: true}}
	options := api.SendOptions{Options: localSSH(t), Far: far}
	_, syncErr := api.Sync(t.Context(), file.source, "box:"+file.out+"/file", api.SyncOptions{SendOptions: options})
	options.To = "box:" + file.out
	_, sendErr := api.Send(t.Context(), []string{file.source}, options)
	if written, _ := os.ReadDir(file.out); api.ErrorKind(syncErr) != "usage" || api.ErrorKind(sendErr) != "usage" || len(written) > 0 {
		t.Errorf("%v; %v; %v was written", syncErr, sendErr, written)
	}
}

func TestSlideFlagReachesTheFarSender(t *testing.T) {
	l, out := newLANLogin(t), tempDir(t)
	writeTissue(t, l.home, 600, 500)
	receiver := l.start("receive", "--from", "box:~/tissue.png", "--out", out, "--slide", "--resq", "70")
	receiver.succeeds()
	if slides := receiver.all("slide"); len(slides) != 1 || slides[0].Path != "tissue.warp.tiff" {
		t.Errorf("these slides arrived: %+v", slides)
	}
}

func TestGoAPIServesARelay(t *testing.T) {
	source, out := testtree.Write(t, t.TempDir(), "file", testtree.Random(mebibyte, 1)), t.TempDir()
	serving, stop := context.WithCancel(t.Context())
	defer stop()
	ends, ctx := errgroup.WithContext(t.Context())
	relay := api.DefaultRelayOptions()
	relay.Listen, relay.Token = "127.0.0.1:0", "token"
	relay.Ready = func(address string) {
		options := api.Options{Relay: address, RelayToken: "token", Code: code, Engine: "cpu"}
		ends.Go(func() error {
			defer stop()
			_, err := api.Send(ctx, []string{source}, api.SendOptions{Options: options})
			return err
		})
		ends.Go(func() error {
			_, err := api.Receive(ctx, out, api.ReceiveOptions{Options: options})
			return err
		})
	}
	must(t, api.ServeRelay(serving, relay))
	must(t, ends.Wait())
	testtree.Same(t, source, filepath.Join(out, "file"))
}
