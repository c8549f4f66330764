package pairing

import (
	"encoding/hex"
	"testing"
)

// The expected keys come from b3sum --derive-key, with the contexts in docs/protocol.md.
func TestKeysOfVersionOne(t *testing.T) {
	var secret Secret
	initiator, responder := secret.confirmations()
	for want, got := range map[string][32]byte{
		"dcd65f3364db1ae0cb09f6bbc0c844db6c77103aa39e5745a1a743bc9cb17051": secret.FrameKey(true),
		"9d097f1a40b98be49632c697231d992b569a13dd5af93cdcb551759d98e23468": secret.FrameKey(false),
		"cdf2dd2d948657c02d9c0e07fe7513f02cbe76bed72bc827dae7e4909eca05da": initiator,
		"668b826f00a7019702220eb68a50d61e7d888e036828b03db792191535edc177": responder,
		"2cf9ed5341e4a84eb45983ead47e587bbf99a0e275ef4ba3b9d660ca60c455a5": secret.proof("dialer", challenge{}, challenge{}),
		"ba62fa01c8eb65b1b4116fb000d1dd294ff340c12620e346e5ffc7e6cac4f38a": secret.proof("listener", challenge{}, challenge{}),
	} {
		if hex.EncodeToString(got[:]) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}
