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
}

func newFileEvent(f transfer.File) fileEvent {
	event := fileEvent{Event: "file", Path: f.Path, Size: f.Size, Status: f.Status, Lossy: f.Lossy, Reason: f.Reason}
	if f.Arrived() {
		event.BLAKE3 = hex.EncodeToString(f.BLAKE3[:])
	}
	if !utf8.ValidString(f.Path) {
		event.PathBase64 = []byte(f.Path)
	}
	return event
}

type doneEvent struct {
	Event       string  `json:"event"`
	Files       int64   `json:"files"`
	Bytes       int64   `json:"bytes"`
	WireBytes   int64   `json:"wire_bytes"`
	ReusedBytes int64   `json:"reused_bytes"`
	GPUBytes    int64   `json:"gpu_bytes"`
	Seconds     float64 `json:"seconds"`
	LeftOut     int64   `json:"left_out"`
	Path        string  `json:"path"`
	Bottleneck  string  `json:"bottleneck"`
}

func newDoneEvent(s transfer.Summary) doneEvent {
	return doneEvent{"done", s.Files, s.Bytes, s.WireBytes, s.ReusedBytes, s.GPUBytes, s.Elapsed.Seconds(), s.LeftOut, s.Path, s.Bottleneck}
}

type messageEvent struct {
	Event   string `json:"event"`
	Message string `json:"message"`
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
