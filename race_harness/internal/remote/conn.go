package remote

import (
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// A conn is a connection to Redis that keeps each reply in the form in which it
// came, RESP2 or RESP3, so that a lock's own client can be given it.
type conn struct {
	net.Conn
	unread []byte
}

type reply = resp.Value

// send writes commands, and does not wait for their replies.
func (c *conn) send(commands ...[]string) error {
	var wire []byte
	for _, args := range commands {
		wire = resp.AppendCommand(wire, args)
	}
	_ = c.SetWriteDeadline(time.Now().Add(timeout)) // a closed socket fails the write too
	_, err := c.Write(wire)
	return err
}

// pipeline sends commands in one round trip, and returns a reply for each.
func (c *conn) pipeline(commands ...[]string) ([]reply, error) {
	err := c.send(commands...)
	replies := make([]reply, len(commands))
	for i := 0; i < len(replies) && err == nil; i++ {
		_ = c.SetReadDeadline(time.Now().Add(timeout))
		replies[i], err = c.receive()
	}
	if err != nil {
		c.Close() // a late reply would be taken for the next command's
	}
	return replies, err
}

// do runs a command whose reply matters only if it is an error.
func (c *conn) do(args ...string) error {
	replies, err := c.pipeline(args)
	if err == nil && replies[0].IsError() {
		return errorReply(replies[0].Text)
	}
	return err
}

// An errorReply is Redis's answer to a command that it did not run.
type errorReply string

func (e errorReply) Error() string { return string(e) }

func (c *conn) receive() (resp.Value, error) {
	for {
		reply, rest, err := resp.Cut(c.unread)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			c.unread = rest
			return reply, err
		}
		c.unread = slices.Grow(c.unread, 4096)
		n, err := c.Read(c.unread[len(c.unread):cap(c.unread)])
		if c.unread = c.unread[:len(c.unread)+n]; n == 0 && err != nil {
			return resp.Value{}, err
		}
	}
}

// first returns the text of a list's first item.
func first(list resp.Value) string {
	if len(list.Items) == 0 {
		return ""
	}
	return list.Items[0].Text
}
