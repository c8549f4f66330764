// Package relay is the meeting point for hosts that cannot reach each other,
// and the client of it. One end opens a room under the code's public number and
// the other calls it; the relay then joins two TCP connections, and sees only
// the ciphertext on them. docs/protocol.md specifies the wire format.
package relay

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

const (
	upgradeName     = "warp-relay/1"
	challengeHeader = "Warp-Challenge"

	requestTimeout  = 10 * time.Second
	lookTime        = 2 * time.Second // how long a look waits for a room to open
	heartbeatPeriod = 5 * time.Second
	maxSilence      = 20 * time.Second

	// A question about an outside address is no shorter than its answer, so
	// that a forged sender gains nothing.
	outsideMagic = "\x00warpO"
	outsideHead  = len(outsideMagic) + 16 // and a nonce
	outsideSize  = outsideHead + 16 + 2
)

// A ticket names one call. The relay sends it to the room's owner, who answers it.
type ticket [16]byte

// These two report on the room itself.
var (
	heartbeatTicket = ticket{}
	idleTicket      = ticket{15: 1}
)

// proof shows knowledge of the token without giving it to an eavesdropper.
func proof(token, challenge string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(challenge))
	return "Warp " + hex.EncodeToString(mac.Sum(nil))
}
