package store

import (
	"fmt"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// Version is that of the Redis which the embedded store answers as.
const Version = "7.0.0"

// A Greeter answers what one client asks as it connects, the way that a
// standalone Redis would. miniredis lacks much of that, and a real server should
// not be told to change anything. It accepts any password.
type Greeter struct {
	Version string
	RESP3   bool // the client has asked for it
}

// NoTracking is the error that CLIENT TRACKING gets.
const NoTracking = "ERR a race has no client-side caching: turn it off (in rueidis, set DisableCache in ClientOption)"

const info = "# Server\r\nredis_version:%s\r\nredis_mode:standalone\r\n\r\n# Persistence\r\nloading:0\r\n\r\n" +
	"# Replication\r\nrole:master\r\nconnected_slaves:0\r\n\r\n# Cluster\r\ncluster_enabled:0\r\n"

// Answer returns the reply to a command, or nil if that is for the server to give.
func (g *Greeter) Answer(args []string) []byte {
	name, subcommand := strings.ToUpper(args[0]), ""
	if !Handshake(name) {
		return nil
	}
	if len(args) > 1 {
		subcommand = strings.ToUpper(args[1])
	}
	switch name + " " + subcommand {
	case "HELLO 2", "HELLO 3":
		g.RESP3 = subcommand == "3"
		return g.hello()
	case "HELLO ":
		return g.hello()
	case "CLIENT SETNAME", "CLIENT SETINFO", "CLIENT NO-EVICT", "CLIENT NO-TOUCH", "SCRIPT FLUSH":
		return []byte(ok)
	case "CLIENT TRACKING":
		return resp.AppendLine(nil, '-', NoTracking)
	case "CLIENT ID":
		return []byte(":1\r\n")
	case "CONFIG GET":
		return g.mapOf(0)
	}
	switch name {
	case "PING", "ECHO":
		return nil
	case "AUTH", "SELECT", "READONLY", "QUIT":
		return []byte(ok)
	case "HELLO":
		return []byte("-NOPROTO unsupported protocol version\r\n")
	case "INFO":
		return resp.AppendBulk(nil, fmt.Sprintf(info, g.Version))
	case "ROLE":
		return []byte("*3\r\n$6\r\nmaster\r\n:0\r\n*0\r\n")
	case "COMMAND":
		return []byte("*0\r\n")
	case "CLUSTER":
		return []byte("-ERR This instance has cluster support disabled\r\n")
	}
	return []byte("-ERR unknown subcommand\r\n")
}

func (g *Greeter) hello() []byte {
	reply, protocol := g.mapOf(7), 2
	if g.RESP3 {
		protocol = 3
	}
	for _, text := range []string{"server", "redis", "version", g.Version, "proto"} {
		reply = resp.AppendBulk(reply, text)
	}
	return fmt.Appendf(reply, ":%d\r\n$2\r\nid\r\n:1\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n$7\r\nmodules\r\n*0\r\n", protocol)
}

// mapOf begins a map of n pairs.
func (g *Greeter) mapOf(n int) []byte {
	if g.RESP3 {
		return resp.AppendNumber(nil, '%', n)
	}
	return resp.AppendNumber(nil, '*', 2*n)
}
