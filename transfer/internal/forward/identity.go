package forward

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// identify describes the receiver that stores in out. Containers may all have one
// name and one destination, so the first hardware address counts too.
func identify(out string) *protocol.Join {
	name, _ := os.Hostname() // what is unknown only makes the identity less distinct
	out, _ = filepath.Abs(out)
	interfaces, _ := net.Interfaces()
	var hardware net.HardwareAddr
	for i := 0; i < len(interfaces) && hardware == nil; i++ {
		hardware = interfaces[i].HardwareAddr
	}
	return &protocol.Join{Name: name, Identity: blake3.Sum256(fmt.Appendf(nil, "%q %q %q", name, hardware, out))}
}

// memberSecret is what connections to one member prove. Since it differs for each,
// an address that leads to another member is found out.
func memberSecret(key protocol.Key, member uint64) *pairing.Secret {
	var secret pairing.Secret
	blake3.DeriveKey("warp 1 fleet member", binary.LittleEndian.AppendUint64(key[:], member), secret[:])
	return &secret
}
