package send

import (
	"sync/atomic"
	"time"

	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/session"
)

// A hinter is a chunkReader that can look at the rest of its file.
type hinter interface {
	AppendHints(hints []jpegpack.Hint, chunk int64, data []byte, at int) []jpegpack.Hint
}

// A codecPicker gives each frame the user's codec, or chooses one.
type codecPicker struct {
	fixed      *protocol.Codec // nil leaves it to chooser
	chooser    *autocodec.Chooser
	alwaysJPEG bool                  // for every frame that holds any; the others go by chooser
	jpegSwitch *autocodec.JPEGSwitch // nil unless packing JPEG data depends on the link
	peerOnGPU  atomic.Bool           // as the receiver last said
}

func newCodecPicker(s *session.Session, outbox *lanes.Outbox, job *Job) *codecPicker {
	p, codec := &codecPicker{chooser: autocodec.New(s.Link.RTT, outbox.Receipts)}, job.Codec
	switch peerUnpacks := s.Link.Has(protocol.JPEGPacking); {
	case codec == nil && peerUnpacks:
		p.jpegSwitch = autocodec.NewJPEGSwitch(s.Link.RTT, job.Options.Limit, job.SizeHint, outbox)
	case codec == nil || *codec != protocol.JPEG:
		p.fixed = codec
	case peerUnpacks:
		p.alwaysJPEG = true
	default:
		s.Report.Notice("the receiver's warp is too old for --codec jpeg, so the other codecs are used; update it to send fewer bytes")
	}
	return p
}

// wantsJPEG says whether to look for JPEG data in the next frame.
func (p *codecPicker) wantsJPEG() bool {
	return p.alwaysJPEG || p.jpegSwitch != nil && p.jpegSwitch.On()
}

// A pick is how one frame got its codec.
type pick struct {
	start     time.Time
	wantsJPEG bool
	choice    *autocodec.Choice // nil unless the chooser made it
}

// pick sets the frame's codec. cache is that of the frame's file.
func (p *codecPicker) pick(frame *protocol.Frame, wantsJPEG bool, cache *autocodec.Cache) pick {
	how := pick{start: time.Now(), wantsJPEG: wantsJPEG}
	// What is not JPEG data in such a frame gets zstd, whatever would suit it best.
	enough := len(frame.Content) / 4
	if p.alwaysJPEG {
		enough = 0
	}
	switch {
	case p.fixed != nil:
		frame.Codec = *p.fixed
	case wantsJPEG && jpegpack.Covered(frame.Content, frame.Hints) > enough:
		frame.Codec = protocol.JPEG
		cache.NoteJPEG()
	default:
		choice := p.chooser.Choose(frame.Content, cache)
		frame.Codec, how.choice = choice.Codec, &choice
	}
	return how
}

// pickUnread is pick for a frame of one full chunk that has not been read. It fails if the content must be seen.
func (p *codecPicker) pickUnread(frame *protocol.Frame, wantsJPEG bool, cache *autocodec.Cache) (how pick, ok bool) {
	how = pick{start: time.Now(), wantsJPEG: wantsJPEG}
	if p.fixed != nil {
		frame.Codec = *p.fixed
		return how, true
	}
	choice, ok := p.chooser.ChooseUnread(cache, wantsJPEG)
	frame.Codec, how.choice = choice.Codec, &choice
	return how, ok && !p.alwaysJPEG
}

// record learns from the time that sealing the frame has taken.
func (p *codecPicker) record(frame *protocol.Frame, length int64, how pick, onGPU bool) {
	if how.choice != nil {
		p.chooser.Record(*how.choice, onGPU, p.peerOnGPU.Load())
	}
	if p.jpegSwitch != nil {
		now := time.Now()
		p.jpegSwitch.Record(now, autocodec.Sealed{
			On: how.wantsJPEG, Packed: frame.Codec == protocol.JPEG, OnGPU: onGPU, PeerOnGPU: p.peerOnGPU.Load(),
			Length: int(length), Time: now.Sub(how.start),
		})
	}
}
