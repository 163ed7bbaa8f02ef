package store

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Layout says which arguments of a command are names: from First to Last,
// every Step-th. The command itself is argument 0, and -1 is the last.
type Layout struct {
	First, Last, Step int
	CountAt           int  // if not 0, this argument counts the keys, and they follow it
	Channels          bool // the names are channels, not keys
}

var (
	unknown  = Layout{}
	noKeys   = Layout{First: 1, Last: 0, Step: 1}
	oneKey   = Layout{First: 1, Last: 1, Step: 1}
	twoKeys  = Layout{First: 1, Last: 2, Step: 1}
	allKeys  = Layout{First: 1, Last: -1, Step: 1}
	channels = Layout{First: 1, Last: -1, Step: 1, Channels: true}
)

type traits int

const (
	reads        traits = 1 << iota // it returns or tests what a key holds, or one member of it
	writes                          // unless it fails
	writesIfDone                    // unless it answers nil, 0, -1 or an empty list
	runs                            // other commands, which may write
	blocks                          // until there is something to return
	handshake                       // it only sets a connection up
	notInScripts
)

type command struct {
	Layout
	traits traits
}

// commands is all that the harness knows of Redis's commands.
var commands = byName(map[string]command{
	`PING ECHO`:                         {noKeys, handshake},
	`INFO COMMAND CLUSTER`:              {unknown, handshake},
	`AUTH SELECT CLIENT SCRIPT CONFIG`:  {unknown, handshake | notInScripts},
	`HELLO QUIT SENTINEL ROLE READONLY`: {unknown, handshake | notInScripts},

	`TIME WAIT`:             {noKeys, 0},
	`KEYS SCAN`:             {unknown, 0},
	`WATCH`:                 {allKeys, notInScripts},
	`MULTI DISCARD UNWATCH`: {noKeys, notInScripts},
	`EXEC`:                  {noKeys, runs | notInScripts},
	`EVAL`:                  {Layout{CountAt: 2}, runs | notInScripts},
	`EVAL_RO`:               {Layout{CountAt: 2}, notInScripts},
	`EVALSHA EVALSHA_RO`:    {unknown, runs | notInScripts},

	`PUBLISH SPUBLISH`:                      {Layout{First: 1, Last: 1, Step: 1, Channels: true}, 0},
	`PUBSUB`:                                {Layout{First: 2, Last: -1, Step: 1, Channels: true}, 0},
	`SUBSCRIBE PSUBSCRIBE SSUBSCRIBE`:       {channels, notInScripts},
	`UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE`: {channels, notInScripts},

	`EXISTS TOUCH`: {allKeys, 0},
	`MGET`:         {allKeys, reads},
	`DEL UNLINK`:   {allKeys, writesIfDone},
	`MSET`:         {Layout{First: 1, Last: -1, Step: 2}, writes},
	`MSETNX`:       {Layout{First: 1, Last: -1, Step: 2}, writesIfDone},

	`TYPE TTL PTTL EXPIRETIME PEXPIRETIME STRLEN HLEN HTTL HPTTL LLEN SCARD ZCARD ZCOUNT XLEN`:  {oneKey, 0},
	`GET GETRANGE HGET HMGET HGETALL HEXISTS HKEYS HVALS HSCAN LINDEX LRANGE LPOS`:              {oneKey, reads},
	`SISMEMBER SMISMEMBER SMEMBERS SSCAN ZSCORE ZMSCORE ZRANK ZREVRANK ZSCAN`:                   {oneKey, reads},
	`ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE XRANGE XREVRANGE`:                          {oneKey, reads},
	`SETEX PSETEX APPEND INCR INCRBY INCRBYFLOAT DECR DECRBY HSET HMSET LPUSH RPUSH LTRIM LSET`: {oneKey, writes},
	`GETSET HINCRBY HINCRBYFLOAT ZINCRBY`:                                                       {oneKey, reads | writes},
	`SET SETNX EXPIRE PEXPIRE EXPIREAT PEXPIREAT PERSIST HSETNX LPUSHX RPUSHX LINSERT`:          {oneKey, writesIfDone},
	`SADD ZADD ZREMRANGEBYSCORE ZREMRANGEBYRANK XADD XDEL XTRIM`:                                {oneKey, writesIfDone},
	`LPOP RPOP SPOP ZPOPMIN ZPOPMAX`:                                                            {oneKey, writesIfDone},
	`GETEX GETDEL DELEX DELIFEQ HDEL HEXPIRE HPEXPIRE LREM SREM ZREM`:                           {oneKey, reads | writesIfDone},

	`RENAME`:                         {twoKeys, writes},
	`RENAMENX LMOVE RPOPLPUSH SMOVE`: {twoKeys, writesIfDone},
	`LMPOP ZMPOP`:                    {Layout{CountAt: 1}, writesIfDone},

	`BLPOP BRPOP BZPOPMIN BZPOPMAX`: {Layout{First: 1, Last: -2, Step: 1}, writesIfDone | blocks},
	`BLMOVE BRPOPLPUSH`:             {twoKeys, writesIfDone | blocks},
	`BLMPOP BZMPOP`:                 {Layout{CountAt: 2}, writesIfDone | blocks},
	`XREAD`:                         {unknown, reads | blocks},
	`XREADGROUP`:                    {unknown, writesIfDone | blocks},
})

func byName(groups map[string]command) map[string]command {
	table := map[string]command{}
	for names, c := range groups {
		for name := range strings.FieldsSeq(names) {
			table[name] = c
		}
	}
	return table
}

func has(name string, t traits) bool { return commands[strings.ToUpper(name)].traits&t != 0 }

// Layouts returns, by name, the commands whose keys can be told.
func Layouts() map[string]Layout {
	layouts := map[string]Layout{}
	for name, c := range commands {
		layouts[name] = c.Layout
	}
	maps.DeleteFunc(layouts, func(_ string, l Layout) bool { return l == unknown })
	return layouts
}

// LayoutOf returns where this command's names are, counting from its start, if
// that can be told.
func LayoutOf(args []string) (l Layout, ok bool) {
	l = commands[strings.ToUpper(args[0])].Layout
	if at := l.CountAt; at > 0 {
		count, err := strconv.Atoi(args[min(at, len(args)-1)])
		return Layout{First: at + 1, Last: at + count, Step: 1}, err == nil && count >= 0 && count < len(args)-at
	}
	if l.Last < 0 {
		l.Last += len(args)
	}
	l.Last = min(l.Last, len(args)-1)
	return l, l.Step > 0
}

// ReadOnly reports whether the named command is known to change no key.
func ReadOnly(name string) bool {
	c, known := commands[strings.ToUpper(name)]
	return known && c.traits&(writes|writesIfDone|runs) == 0
}

// Handshake reports whether the named command only sets a connection up, so
// that its order among other clients' commands cannot matter to a lock.
func Handshake(name string) bool { return has(name, handshake) }

// Subscribes reports whether the named command starts or ends a subscription.
func Subscribes(name string) bool { return commands[strings.ToUpper(name)].Layout == channels }

// InTransaction reports whether a connection is between MULTI and EXEC after
// the named command, given whether it was before.
func InTransaction(before bool, name string) bool {
	return strings.EqualFold(name, "MULTI") || before && !strings.EqualFold(name, "EXEC") && !strings.EqualFold(name, "DISCARD")
}

// BlocksFor reports whether a command would block inside Redis, and for how
// long at most. Zero means for ever.
func BlocksFor(args []string) (timeout time.Duration, ok bool) {
	name := strings.ToUpper(args[0])
	index, unit := len(args)-1, time.Second
	switch c := commands[name]; {
	case c.traits&blocks == 0:
		return 0, false
	case c.CountAt > 0:
		index = 1
	case strings.HasPrefix(name, "XREAD"):
		index, unit = 1+option(args, "BLOCK"), time.Millisecond
	}
	if index == 0 || index >= len(args) {
		return 0, false
	}
	number, _ := strconv.ParseFloat(args[index], 64) // Redis refuses what is no number
	return time.Duration(number * float64(unit)), true
}

// option returns the index of the first of some words in args, or -1.
func option(args []string, words ...string) int {
	return slices.IndexFunc(args, func(arg string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(arg, word) })
	})
}

// Supported explains why a race cannot run a command, if it cannot.
func Supported(args []string) error {
	if strings.EqualFold(args[0], "SELECT") && len(args) == 2 && args[1] != "0" {
		return fmt.Errorf("SELECT %q: a race watches one database, so leave the client's at 0", args[1])
	}
	return nil
}
