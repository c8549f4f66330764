package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/warp/warp/transfer"
)

type readyEvent struct {
	Event     string   `json:"event"`
	Code      string   `json:"code"`
	Addresses []string `json:"addresses"`
}

type progressEvent struct {
	Event      string `json:"event"`
	Bytes      int64  `json:"bytes"`
	TotalBytes int64  `json:"total_bytes"`
	Phase      string `json:"phase"`
	Peer       string `json:"peer,omitempty"`
	Receivers  int    `json:"receivers,omitempty"`
	Finished   *int   `json:"finished,omitempty"`
	Slowest    string `json:"slowest,omitempty"`
}

func newProgressEvent(p transfer.Progress) progressEvent {
	event := progressEvent{"progress", p.Bytes, p.TotalBytes, p.Phase, p.Peer, p.Receivers, nil, p.Slowest}
	if p.Receivers > 0 {
		event.Finished = &p.Finished
	}
	return event
}

type fileEvent struct {
	Event string `json:"event"`
	Path  string `json:"path"`
	// The exact name, where JSON's text cannot hold it.
	PathBase64 []byte `json:"path_base64,omitempty"`
	Size       int64  `json:"size"`
	BLAKE3     string `json:"blake3"`
	Status     string `json:"status"`
	Lossy      bool   `json:"lossy"`
	Reason     string `json:"reason,omitempty"`
	Change     string `json:"change,omitempty"`
	DryRun     bool   `json:"dry_run,omitempty"`
	Peer       string `json:"peer,omitempty"`
}

func newFileEvent(f transfer.File) fileEvent {
	event := fileEvent{Event: "file", Path: f.Path, Size: f.Size, Status: f.Status, Lossy: f.Lossy, Reason: f.Reason, Change: f.Change, DryRun: f.DryRun, Peer: f.Peer}
	if f.Arrived() && f.BLAKE3 != [32]byte{} {
		event.BLAKE3 = hex.EncodeToString(f.BLAKE3[:])
	}
	event.PathBase64 = unlessUTF8(f.Path)
	return event
}

type linkEvent struct {
	Event        string `json:"event"`
	Path         string `json:"path"`
	PathBase64   []byte `json:"path_base64,omitempty"`
	Target       string `json:"target,omitempty"`
	TargetBase64 []byte `json:"target_base64,omitempty"`
	Status       string `json:"status"`
	Change       string `json:"change,omitempty"`
	DryRun       bool   `json:"dry_run,omitempty"`
	Peer         string `json:"peer,omitempty"`
}

func newLinkEvent(l transfer.Link) linkEvent {
	return linkEvent{"link", l.Path, unlessUTF8(l.Path), l.Target, unlessUTF8(l.Target), l.Status, l.Change, l.DryRun, l.Peer}
}

// unlessUTF8 returns the bytes of a name that JSON's text cannot hold, and otherwise nil.
func unlessUTF8(name string) []byte {
	if utf8.ValidString(name) {
		return nil
	}
	return []byte(name)
}

type doneEvent struct {
	Event       string  `json:"event"`
	Files       int64   `json:"files"`
	Bytes       int64   `json:"bytes"`
	WireBytes   int64   `json:"wire_bytes"`
	ReusedBytes int64   `json:"reused_bytes"`
	DeltaBytes  int64   `json:"delta_bytes"`
	GPUBytes    int64   `json:"gpu_bytes"`
	Seconds     float64 `json:"seconds"`
	LeftOut     int64   `json:"left_out"`
	Path        string  `json:"path"`
	Bottleneck  string  `json:"bottleneck"`
	MovedBytes  int64   `json:"moved_bytes"`
	Added       int64   `json:"added"`
	Updated     int64   `json:"updated"`
	Renamed     int64   `json:"renamed"`
	Deleted     int64   `json:"deleted"`
	Unchanged   int64   `json:"unchanged"`
	DryRun      bool    `json:"dry_run,omitempty"`
	Receivers   int     `json:"receivers,omitempty"`
	Unfinished  *int    `json:"unfinished,omitempty"`
}

func newDoneEvent(s transfer.Summary) doneEvent {
	event := doneEvent{
		Event: "done", Files: s.Files, Bytes: s.Bytes, WireBytes: s.WireBytes, ReusedBytes: s.ReusedBytes, GPUBytes: s.GPUBytes,
		Seconds: s.Elapsed.Seconds(), LeftOut: s.LeftOut, Path: s.Path, Bottleneck: s.Bottleneck, MovedBytes: s.MovedBytes, DeltaBytes: s.DeltaBytes,
		Added: s.Added, Updated: s.Updated, Renamed: s.Renamed, Deleted: s.Deleted, Unchanged: s.Unchanged, DryRun: s.DryRun,
	}
	if s.Receivers > 0 {
		event.Receivers, event.Unfinished = s.Receivers, &s.Unfinished
	}
	return event
}

type messageEvent struct {
	Event   string `json:"event"`
	Message string `json:"message"`
}

type errorEvent struct {
	messageEvent
	Kind string `json:"kind"`
}

func (o *output) emit(event any) {
	if !o.json {
		return
	}
	text, _ := json.Marshal(event) // events hold nothing that could fail
	// JSON leaves some control characters as they are, and events reach terminals too.
	var line bytes.Buffer
	for _, r := range string(text) {
		if unicode.IsGraphic(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	line.WriteByte('\n')
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = line.WriteTo(o.events) // a reader that has left does not stop the transfer
}
