// Package resp reads and writes Redis's wire protocol, RESP2 and RESP3.
package resp

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
)

// A Value is a reply, or a part of one, in the form in which it was sent.
type Value struct {
	Kind  byte    // its first byte, as in + or $
	Text  string  // a bulk string's content, or else the rest of the first line
	Bulk  bool    // Text follows the first line, which gives its length
	Items []Value // of an array, set, map or push
}

var (
	// ErrNotACommand means that a client wrote something other than a command.
	ErrNotACommand = errors.New("not a Redis command: want an array of bulk strings")
	// ErrNotAReply means that a server wrote something other than a reply.
	ErrNotAReply = errors.New("its reply is not in Redis's protocol")
)

// Cut takes one value off the front of b. If b does not yet hold a whole one,
// the error is [io.ErrUnexpectedEOF].
func Cut(b []byte) (v Value, rest []byte, err error) {
	end := bytes.IndexByte(b, '\n')
	if end < 0 {
		return v, nil, io.ErrUnexpectedEOF
	}
	if end < 2 {
		return v, nil, ErrNotAReply
	}
	v.Kind, rest = b[0], b[end+1:]
	head := b[1 : end-1]
	if strings.IndexByte("+-:_#,(", v.Kind) >= 0 {
		return Value{Kind: v.Kind, Text: string(head)}, rest, nil
	}
	size, err := strconv.Atoi(string(head))
	switch {
	case err != nil || strings.IndexByte("$=!*~>%", v.Kind) < 0:
		return v, nil, ErrNotAReply
	case size < 0: // RESP2's nil
		return Value{Kind: v.Kind, Text: "-1"}, rest, nil
	case size > len(rest)-2 && v.isString():
		return v, nil, io.ErrUnexpectedEOF
	case v.isString():
		return Value{Kind: v.Kind, Text: string(rest[:size]), Bulk: true}, rest[size+2:], nil
	case v.Kind == '%':
		size *= 2
	}
	v.Text, v.Items = string(head), make([]Value, 0, max(0, min(size, len(rest)/3)))
	for len(v.Items) < size && err == nil {
		var item Value
		item, rest, err = Cut(rest)
		v.Items = append(v.Items, item)
	}
	return v, rest, err
}

// Parse returns the first value of a whole reply.
func Parse(reply []byte) Value {
	v, _, _ := Cut(reply)
	return v
}

// CutCommand takes one command off the front of b. If b does not yet hold a
// whole command, args is nil and rest is b.
func CutCommand(b []byte) (args []string, rest []byte, err error) {
	head, rest, whole := bytes.Cut(b, []byte("\r\n"))
	count, _ := strconv.Atoi(string(bytes.TrimPrefix(head, []byte("*")))) // 0 if it is no number
	if !whole {
		return nil, b, nil
	} else if count < 1 || head[0] != '*' {
		return nil, b, ErrNotACommand
	}
	for args = make([]string, 0, min(count, len(rest))); len(args) < count; {
		var arg Value
		if arg, rest, err = Cut(rest); errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, b, nil
		} else if !arg.Bulk {
			return nil, b, ErrNotACommand
		}
		args = append(args, arg.Text)
	}
	return args, rest, nil
}

func (v Value) isString() bool { return v.Kind == '$' || v.Kind == '=' || v.Kind == '!' }

// IsError reports whether the value is an error.
func (v Value) IsError() bool { return v.Kind == '-' || v.Kind == '!' }

// IsNil reports whether the value is a null of any kind.
func (v Value) IsNil() bool {
	return v.Kind == '_' || (v.Kind == '$' || v.Kind == '*') && !v.Bulk && v.Text == "-1"
}

// Int returns the value as a number, or 0 if it is none.
func (v Value) Int() int {
	n, _ := strconv.Atoi(v.Text)
	return n
}

// String spells the value out, much as redis-cli would on one line: OK, 1, nil,
// [a b], or an error's own words.
func (v Value) String() string {
	switch {
	case v.IsNil():
		return "nil"
	case v.Items == nil:
		return v.Text
	}
	items := make([]string, len(v.Items))
	for i, item := range v.Items {
		items[i] = item.String()
	}
	return "[" + strings.Join(items, " ") + "]"
}

// Append appends the value to wire, with each string and number in it replaced
// by what rewrite makes of it.
func (v Value) Append(wire []byte, rewrite func(text string, isString bool) string) []byte {
	switch {
	case v.Bulk:
		text := rewrite(v.Text, true)
		return append(append(AppendNumber(wire, v.Kind, len(text)), text...), "\r\n"...)
	case v.Kind == ':' || v.Kind == ',':
		return AppendLine(wire, v.Kind, rewrite(v.Text, false))
	}
	wire = AppendLine(wire, v.Kind, v.Text)
	for _, item := range v.Items {
		wire = item.Append(wire, rewrite)
	}
	return wire
}

// Rewrite is [Value.Append] for each of some whole replies.
func Rewrite(replies []byte, rewrite func(text string, isString bool) string) (out []byte) {
	for v, rest, err := Cut(replies); err == nil; v, rest, err = Cut(rest) {
		out = v.Append(out, rewrite)
	}
	return out
}

// Text is [Value.String] for each of some whole replies.
func Text(replies []byte) string {
	v, rest, _ := Cut(replies)
	if len(rest) > 0 {
		return v.String() + " " + Text(rest)
	}
	return v.String()
}

// IsError reports whether a reply is an error.
func IsError(reply []byte) bool { return len(reply) > 0 && reply[0] == '-' }

// IsNil reports whether a reply is a null of any kind.
func IsNil(reply []byte) bool { return len(reply) <= len("$-1\r\n") && Parse(reply).IsNil() }

// AppendLine appends a value of one line, such as a status or an error.
func AppendLine(wire []byte, kind byte, text string) []byte {
	return append(append(append(wire, kind), text...), "\r\n"...)
}

// AppendNumber appends an integer, or the line that gives the size of what follows.
func AppendNumber(wire []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(wire, kind), int64(n), 10), "\r\n"...)
}

// AppendBulk appends a bulk string.
func AppendBulk(wire []byte, text string) []byte {
	return append(append(AppendNumber(wire, '$', len(text)), text...), "\r\n"...)
}

// AppendCommand appends a command, as a client writes it.
func AppendCommand(wire []byte, args []string) []byte {
	wire = AppendNumber(wire, '*', len(args))
	for _, arg := range args {
		wire = AppendBulk(wire, arg)
	}
	return wire
}
