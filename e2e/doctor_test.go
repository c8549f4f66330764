package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// diagnose checks the status of each finding that want names as NAME or NAME SUBJECT.
func diagnose(p *process, exit int, want map[string]string) {
	p.t.Helper()
	p.exits(exit)
	got := map[string]string{}
	for _, e := range p.all("check") {
		var check struct{ Name, Subject, Detail, Remedy string }
		must(p.t, json.Unmarshal(e.line, &check))
		got[strings.TrimSpace(check.Name+" "+check.Subject)] = e.Status
		if check.Detail == "" || (check.Remedy == "") != (e.Status == "ok") {
			p.t.Errorf("%s lacks a detail or a remedy", e.line)
		}
	}
	for name, status := range want {
		if got[name] != status {
			p.t.Errorf("%s is not %s in %v", name, status, got)
		}
	}
}

func TestDoctorOnThisHost(t *testing.T) {
	want := map[string]string{"port 0/tcp": "ok", "port 0/udp": "ok"}
	if os.Getenv("WARP_REQUIRE_GPU") == "1" {
		want["driver"], want["gpu 0"], want["kernels 0"] = "ok", "ok", "ok"
	}
	diagnose(start(t, "doctor", "--port", "0"), 0, want)
}

func TestDoctorFindsATakenPort(t *testing.T) {
	_, port, _ := strings.Cut(start(t, "receive", "--listen", "127.0.0.1:0", "--out", t.TempDir()).address(), ":")
	diagnose(start(t, "doctor", "--port", port), 0, map[string]string{"port " + port + "/tcp": "warn"})
}

func TestDoctorFindsAFirewall(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.filter("input", "meta l4proto udp drop")
	udpBlocked := h.start("doctor")
	h = newHost(t)
	h.filter("input", "meta l4proto { tcp, udp } th dport 9277 drop")
	allBlocked := h.start("doctor")
	diagnose(udpBlocked, 0, map[string]string{"port 9277/tcp": "ok", "port 9277/udp": "warn", "udp_offload": "warn"})
	diagnose(allBlocked, 1, map[string]string{"port 9277/tcp": "fail", "port 9277/udp": "fail"})
}

func TestDoctorsCommandTurnsOffloadsOn(t *testing.T) {
	h, _ := newLAN(t)
	needs(t, "ethtool")
	h.run("ethtool -K eth0 tx off gro off; until ip link show eth0 | grep -q 'state UP'; do sleep 0.05; done")
	_, command, _ := strings.Cut(h.run("%s doctor | grep ethtool", warp), "sudo ")
	h.run("%s", command)
	diagnose(h.start("doctor"), 0, map[string]string{"nic_offload eth0": "ok"})
}
