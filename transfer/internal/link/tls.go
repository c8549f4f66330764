package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"sync"
)

const (
	applicationProtocol = "warp"
	exporterLabel       = "EXPORTER-warp-pairing"
)

// Certificates prove nothing here: pairing authenticates the TLS session
// through its exporter.
var clientTLS = &tls.Config{
	InsecureSkipVerify: true,
	MinVersion:         tls.VersionTLS13,
	NextProtos:         []string{applicationProtocol},
	ServerName:         applicationProtocol,
}

var serverTLS = &tls.Config{
	GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return throwawayCertificate() },
	MinVersion:             tls.VersionTLS13,
	NextProtos:             []string{applicationProtocol},
	SessionTicketsDisabled: true,
}

var throwawayCertificate = sync.OnceValues(func() (*tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
})

// secure returns conn under TLS, which QUIC already is, and a value that only
// the two ends of that TLS session have.
func secure(conn net.Conn, client bool) (secured net.Conn, binding []byte, err error) {
	var state tls.ConnectionState
	if quic, ok := conn.(*quicConn); ok {
		secured, state = conn, quic.conn.ConnectionState().TLS
	} else {
		session := tls.Server(conn, serverTLS)
		if client {
			session = tls.Client(conn, clientTLS)
		}
		if err := session.Handshake(); err != nil {
			return nil, nil, err
		}
		secured, state = abruptTLS{session}, session.ConnectionState()
	}
	binding, err = state.ExportKeyingMaterial(exporterLabel, nil, 32)
	return secured, binding, err
}

// abruptTLS closes without TLS's alert, which can block for seconds. Messages
// mark the end of a session.
type abruptTLS struct{ *tls.Conn }

func (c abruptTLS) Close() error { return c.NetConn().Close() }
