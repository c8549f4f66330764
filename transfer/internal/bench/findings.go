package bench

import (
	"fmt"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
)

// Transports are those that a link is measured with, in order.
var Transports = []protocol.Transport{protocol.QUIC, protocol.TCP}

// Findings are one end's. Rates are in bytes a second.
type Findings struct {
	protocol.Forecast
	Host, Peer protocol.HostRates
	Codec      protocol.Codec // with which this host's engines were measured
	GPU        accel.Rates
	NoGPU      error // why no GPU of this host was measured
	// JPEGSeal and JPEGOpen are this host's CPU with the jpeg codec, and the other two its GPU. They
	// are 0 if the job has little JPEG data.
	JPEGSeal, JPEGOpen, GPUJPEGSeal, GPUJPEGOpen int64

	Alone bool // this host was the peer too
	Sends bool // the job is this end's, not the peer's
	Path  string
	Link  map[protocol.Transport]int64
}

// A Rate is the speed of one stage on its own.
type Rate struct {
	Where          string // host, link or peer
	Stage          string
	BytesPerSecond int64
	Loss           float64 // the share of packets that a full link lost
}

// Rates lists what was measured. A transport that was tried and is blocked has rate 0.
func (f *Findings) Rates() (rates []Rate) {
	add := func(where, stage string, rate int64) {
		if rate > 0 {
			rates = append(rates, Rate{Where: where, Stage: stage, BytesPerSecond: rate})
		}
	}
	addHost := func(where string, s protocol.HostRates) {
		add(where, "disk read", s.Read)
		add(where, "disk write", s.Write)
		add(where, "CPU seal", s.CPUSeal)
		add(where, "CPU open", s.CPUOpen)
		add(where, "GPU seal", s.GPUSeal)
		add(where, "GPU open", s.GPUOpen)
	}
	addHost("host", f.Host)
	add("host", "JPEG seal", f.JPEGSeal)
	add("host", "JPEG open", f.JPEGOpen)
	add("host", "GPU JPEG seal", f.GPUJPEGSeal)
	add("host", "GPU JPEG open", f.GPUJPEGOpen)
	add("host", "PCIe upload", int64(f.GPU.Upload))
	add("host", "PCIe download", int64(f.GPU.Download))
	add("host", "PCIe both ways", int64(f.GPU.BothWays))
	add("host", "GPU hash", int64(f.GPU.Hash))
	add("host", "GPU encode", int64(f.GPU.Encode))
	add("host", "GPU encrypt", int64(f.GPU.Encrypt))
	add("host", "GPU decrypt", int64(f.GPU.Decrypt))
	add("host", "GPU decode", int64(f.GPU.Decode))
	losses := map[protocol.Transport]int{protocol.QUIC: f.QUICLoss, protocol.TCP: f.TCPLoss}
	for _, transport := range Transports {
		if rate, tried := f.Link[transport]; tried {
			rates = append(rates, Rate{"link", transport.String(), rate, float64(losses[transport]) / protocol.LossScale})
		}
	}
	if !f.Alone {
		addHost("peer", f.Peer)
	}
	return rates
}

// LinkRate is that of the better transport.
func (f *Findings) LinkRate() int64 {
	return max(f.Link[protocol.QUIC], f.Link[protocol.TCP])
}

// JudgeGPU tells whether a GPU, be there one or not, shortens the transfer. It does if a
// CPU is slower than the link, and either held the trial back or could not have kept up with it.
func (f *Findings) JudgeGPU() (helps bool, verdict string) {
	sender, receiver := f.Host, f.Peer
	if !f.Sends {
		sender, receiver = receiver, sender
	}
	end, cpu, gpu := "sender", float64(sender.CPUSeal), float64(sender.GPUSeal)
	if f.Bottleneck == protocol.ReceiverEngine || f.Bottleneck != protocol.SenderEngine && receiver.CPUOpen < sender.CPUSeal {
		end, cpu, gpu = "receiver", float64(receiver.CPUOpen), float64(receiver.GPUOpen)
	}
	if f.Alone { // the same cores seal and open
		cpu = 1 / (1/float64(sender.CPUSeal) + 1/float64(receiver.CPUOpen))
	}
	link := float64(f.LinkRate()) * float64(f.Bytes) / float64(max(f.WireBytes, 1))
	heldBack := f.Bottleneck == protocol.SenderEngine || f.Bottleneck == protocol.ReceiverEngine
	switch outrun := cpu < link && (heldBack || cpu < float64(f.Bytes)/f.Time.Seconds()); {
	case !outrun && gpu > 0:
		return false, "The GPU only frees cores here: the CPU is not what sets the pace."
	case !outrun:
		return false, "A GPU would not help: the CPU is not what sets the pace."
	case gpu > cpu:
		return true, fmt.Sprintf("The GPU helps: the %s's CPU would hold the transfer back.", end)
	case gpu > 0:
		return false, fmt.Sprintf("The GPU does not help: the %s's CPU is faster.", end)
	}
	return true, fmt.Sprintf("A GPU would help: the %s's CPU holds the transfer back.", end)
}
