package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

const patience = time.Minute // only a hang takes this long

var must = testtree.Must

// start runs a relay on loopback, under generous limits as far as change leaves them.
func start(t testing.TB, change func(*Limits)) *Client {
	limits := Limits{Rooms: 10, RequestRate: 1_000_000, Idle: time.Hour}
	if change != nil {
		change(&limits)
	}
	must(t, limits.Check())
	tcp, udp, err := Listen("127.0.0.1", 0)
	must(t, err)
	served := make(chan error)
	go func() { served <- Serve(t.Context(), tcp, udp, limits) }()
	t.Cleanup(func() { must(t, <-served) })
	return &Client{Address: tcp.Addr().String(), Token: limits.Token}
}

// openEcho opens a room whose owner repeats what it hears, and returns why the room ended.
func openEcho(ctx context.Context, t testing.TB, c *Client, number string) <-chan error {
	room, err := c.Open(ctx, number)
	must(t, err)
	ended := make(chan error, 1)
	go func() {
		ended <- room.Serve(ctx, func(conn net.Conn) {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		})
	}()
	return ended
}

func dial(t testing.TB, c *Client, number string) net.Conn {
	conn, err := c.Call(t.Context(), number)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func echoes(t testing.TB, conn net.Conn, size int) {
	t.Helper()
	sent, heard := testtree.Random(size, 1), make([]byte, size)
	go func() { _, _ = conn.Write(sent) }()
	if _, err := io.ReadFull(conn, heard); err != nil || !bytes.Equal(sent, heard) {
		t.Fatalf("the echo differs: %v", err)
	}
}

func refused(t testing.TB, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want %q", err, reason)
	}
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	for start := time.Now(); try() != nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal(try())
		}
	}
}

func get(t testing.TB, c *Client, path string) string {
	answer, err := http.Get("http://" + c.Address + path)
	must(t, err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	must(t, err)
	return answer.Status + "\n" + string(body)
}

func TestABusyCircuitLosesNothingWhenItsEndsPause(t *testing.T) {
	t.Parallel()
	c := start(t, nil)
	openEcho(t.Context(), t, c, "1")
	conn := dial(t, c, "1")
	sent := testtree.Random(2*spliceSize+1, 1)
	go func() {
		for part := range slices.Chunk(sent, spliceSize*3/4) {
			_, _ = conn.Write(part)
			time.Sleep(2 * spliceTime)
		}
	}()
	heard := make([]byte, len(sent))
	for part := range slices.Chunk(heard, spliceSize/2) {
		time.Sleep(2 * spliceTime)
		_, err := io.ReadFull(conn, part)
		must(t, err)
	}
	if !bytes.Equal(sent, heard) {
		t.Error("the echo differs")
	}
	eventually(t, func() error {
		if want := fmt.Sprintf("forwarded_bytes_total %d\n", 2*len(sent)); !strings.Contains(get(t, c, "/metrics"), want) {
			return errors.New("the metrics lack " + want)
		}
		return nil
	})
}

func TestANumberIsTakenAsLongAsItsOwnerStays(t *testing.T) {
	c := start(t, nil)
	looked := make(chan error)
	ctx, leave := context.WithCancel(t.Context())
	openEcho(ctx, t, c, "4711")
	go func() { looked <- c.AwaitRoom(ctx, "4712") }()
	must(t, c.AwaitRoom(ctx, "4711"))
	conn := dial(t, c, "4711")
	echoes(t, conn, 1<<20)
	if _, err := c.Open(ctx, "4711"); !errors.Is(err, ErrTaken) {
		t.Errorf("a second owner: %v", err)
	}
	refused(t, <-looked, "knows no sender")

	leave()
	eventually(t, func() error {
		_, err := c.Open(t.Context(), "4711")
		return err
	})
}

func TestACircuitOutlastsItsRoomAndKeepsItsPlace(t *testing.T) {
	c := start(t, func(l *Limits) { l.Rooms = 1 })
	ctx, leave := context.WithCancel(t.Context())
	openEcho(ctx, t, c, "1")
	conn := dial(t, c, "1")
	echoes(t, conn, 1)
	reopen := func() error {
		_, err := c.Open(t.Context(), "1")
		return err
	}

	leave()
	eventually(t, func() error {
		if err := reopen(); err == nil || !strings.Contains(err.Error(), "is full") {
			return errors.Join(err, errors.New("want a free number in a full relay"))
		}
		return nil
	})
	echoes(t, conn, 1<<20)
	conn.Close()
	eventually(t, reopen)
}

func TestToken(t *testing.T) {
	c := start(t, func(l *Limits) { l.Token = "sesame" })
	openEcho(t.Context(), t, c, "1")
	echoes(t, dial(t, c, "1"), 10)
	for _, token := range []string{"", "barley"} {
		stranger := &Client{c.Address, token}
		_, openErr := stranger.Open(t.Context(), "2")
		_, callErr := stranger.Call(t.Context(), "1")
		for _, err := range []error{openErr, callErr, stranger.AwaitRoom(t.Context(), "1")} {
			if !errors.Is(err, ErrToken) {
				t.Errorf("token %q: %v", token, err)
			}
		}
	}
}

func TestAProofServesOneConnection(t *testing.T) {
	c := start(t, func(l *Limits) { l.Token = "sesame" })
	var overheard string
	for _, want := range []int{http.StatusNotFound, http.StatusForbidden} {
		tcp := connect(t, c)
		conn := &bufferedConn{tcp, bufio.NewReader(tcp)}
		answer, err := c.ask(conn, "call/1", "")
		must(t, err)
		if overheard == "" {
			overheard = proof(c.Token, answer.Header.Get(challengeHeader))
		}
		if answer, err = c.ask(conn, "call/1", overheard); err != nil || answer.StatusCode != want {
			t.Errorf("got %v, %v; want %d", answer, err, want)
		}
	}
}

func TestHealthAndMetrics(t *testing.T) {
	c := start(t, func(l *Limits) { l.Token = "sesame" })
	openEcho(t.Context(), t, c, "987654321")
	echoes(t, dial(t, c, "987654321"), 1000)
	_, err := c.Call(t.Context(), "1")
	refused(t, err, "knows no sender")
	if health := get(t, c, "/healthz"); health != "200 OK\nok\n" {
		t.Error(health)
	}
	metrics := get(t, c, "/metrics")
	for _, line := range []string{"rooms 1", "rooms_limit 10", "circuits 1", "forwarded_bytes_total 2000", `refused_total{reason="no_room"} 1`} {
		if !strings.Contains(metrics, "\nwarp_relay_"+line+"\n") || strings.Contains(metrics, "987654321") {
			t.Errorf("want %s, and no room's number, in:\n%s", line, metrics)
		}
	}
}

func TestOutsideAddress(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer socket.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if got := start(t, nil).Outside(ctx, socket); len(got) != 1 || got[0].String() != socket.LocalAddr().String() {
		t.Errorf("%v appears as %v", socket.LocalAddr(), got)
	}
}
