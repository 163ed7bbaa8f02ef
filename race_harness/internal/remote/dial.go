package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// timeout bounds connecting, and then each reply.
const timeout = 3 * time.Second

// dial connects and logs in. Its errors are ready to be shown.
func (t Target) dial(ctx context.Context) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", t.addr)
	if dns := new(net.DNSError); errors.As(err, &dns) {
		// What is no host's name may be a password in the wrong place.
		return nil, fmt.Errorf("cannot reach Redis: looking up the URL's host: %s", dns.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach Redis at %s: %s", t.addr, cause(err))
	}
	if t.tls != nil {
		if socket, err = t.secure(ctx, socket); err != nil {
			return nil, err
		}
	}
	conn := &conn{Conn: socket}
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if err := t.logIn(conn); err != nil {
		conn.Close()
		return nil, t.explain(err)
	}
	return conn, nil
}

func (t Target) secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	config := t.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(t.addr) // ParseURL joined them
	secured := tls.Client(socket, config)
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return secured, nil
	}
	socket.Close()
	hint := "if it has no TLS, use redis://"
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		hint = "for a private CA, add ?cacert=FILE to the URL"
	}
	return nil, fmt.Errorf("no TLS connection to Redis at %s: %s (%s)", t.addr, cause(err), hint)
}

func (t Target) logIn(conn *conn) (err error) {
	switch {
	case t.user != "":
		err = conn.do("AUTH", t.user, t.password)
	case t.password != "":
		err = conn.do("AUTH", t.password)
	}
	if err == nil && t.db != 0 {
		err = conn.do("SELECT", strconv.Itoa(t.db))
	}
	return err
}

// explain words a command's failure, be it the server's answer or the lack of one.
func (t Target) explain(err error) error {
	var reply errorReply
	if !errors.As(err, &reply) {
		return connectionError{fmt.Errorf("no answer from Redis at %s: %s", t.addr, cause(err))}
	}
	// A server that does not know AUTH quotes the password back.
	text, _, _ := strings.Cut(string(reply), ", with args")
	switch code, _, _ := strings.Cut(text, " "); {
	case code == "WRONGPASS":
		text = "wrong user name or password"
	case code == "NOAUTH", strings.Contains(text, "unauthenticated"):
		text = "it needs a password, as in redis://:PASSWORD@" + t.addr
	case strings.Contains(text, "without any password configured"):
		text = "it has no password, but the URL gives one"
	case code == "MOVED", code == "CROSSSLOT", code == "CLUSTERDOWN":
		text = "it is a node of a cluster, and a race needs a standalone server"
	}
	return fmt.Errorf("refused by Redis at %s: %s", t.addr, text)
}

// A connectionError is a failure of the connection, as opposed to an error reply.
type connectionError struct{ error }

// cause strips a network error of the addresses and calls around it.
func cause(err error) string {
	var (
		timer net.Error
		op    *net.OpError
	)
	switch {
	case errors.As(err, &timer) && timer.Timeout():
		return fmt.Sprint("timed out after ", timeout)
	case errors.Is(err, io.EOF):
		return "it closed the connection"
	case errors.As(err, &op):
		return op.Err.Error()
	}
	return err.Error()
}
