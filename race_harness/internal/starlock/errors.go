package starlock

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
)

func mistake[Line int | int32](file string, line Line, format string, args ...any) error {
	return &sim.Mistake{File: file, Line: int(line), Message: fmt.Sprintf(format, args...)}
}

// A rewording is a pattern, and what to say instead, with $1 for its first group.
type rewording struct{ pattern, sentence string }

const noImport = "Starlark has no import here: remove it, and use redis, sleep, now_ms and random_token, which are always there"

// habits match a line that Python or Java would take.
var habits = []rewording{
	{`^\s*(import|from)\b`, noImport},
	{`^\s*(try|except|finally)\b`, `Starlark has no try: write reply, error = attempt(redis, "GET", KEY), and then if error:`},
	{`^\s*(raise|throw|assert)\b`, `Starlark has no $1: write fail("why")`},
	{`^\s*class\b`, "Starlark has no class: write def lock(me): and def unlock(me):, and keep your state in me, as in me.token"},
	{`^\s*(global|nonlocal)\b`, "Starlark has no $1: keep your state in me, as in me.token"},
	{`^\s*(with|async|await|yield|del)\b`, "Starlark has no $1: write plain calls, and use every for work in the background"},
	{`^[^#]*[“”‘’]`, `quotes must be straight: write "GET"`},
	{`^\s*//`, "a comment starts with #"},
	{`^[^#"']*("[^"]*"[^#"']*|'[^']*'[^#"']*)*\b[fF]["']`, `Starlark has no f-strings: write "%s:%d" % (name, number)`},
	{`^[^#]*\bis (not )?(None|True|False)\b`, "Starlark has no is: write == $2 or != $2"},
	{`^\s*def [^#]*(->|\w\s*:[^#]*\)\s*:)`, "Starlark has no type annotations: write def lock(me):"},
}

// messages match what Starlark says.
var messages = []rewording{
	{`^undefined: (true|false|null|nil|none)\b`, "$1 is not defined: write True, False or None"},
	{`^undefined: (time|uuid|random|threading|os)\b`, "Starlark has no module $1: use sleep(ms), now_ms(), random_token() and every(ms, function)"},
	{`^undefined: (.*)`, "unknown name $1"},
	{`^builtin_function_or_method has no \.(\w+)`, `a function has no .$1: to send a command, write redis("GET", KEY)`},
	{`^me has no \.(\w+) field or method(.*)`, "me.$1 is read before it has been set$2"},
	{`^load `, noImport},
	{`too many steps`, "this looks like an endless loop: it runs on and on, and sends Redis nothing"},
	{`^got (indent|outdent)|^unindent|want indent`, "the indentation here does not fit the line before"},
	{`^got (.*), want primary expression`, "syntax error: unexpected $1"},
	{`^got (.*), want (.*)`, "syntax error: expected $2, but found $1"},
}

// reword returns the sentence of the first rewording that matches text.
func reword(table []rewording, text, otherwise string) string {
	for _, r := range table {
		pattern := regexp.MustCompile(r.pattern)
		if match := pattern.FindStringSubmatchIndex(text); match != nil {
			return string(pattern.ExpandString(nil, r.sentence, text, match))
		}
	}
	return otherwise
}

func explainSyntax(file, text string, err error) error {
	if all := (resolve.ErrorList{}); errors.As(err, &all) {
		return mistake(file, all[0].Pos.Line, "%s", reword(messages, all[0].Msg, all[0].Msg))
	}
	first := syntax.Error{Msg: err.Error()}
	errors.As(err, &first)
	lines, line := strings.Split(strings.TrimRight(text, " \t\r\n"), "\n"), int(first.Pos.Line)
	if strings.HasPrefix(first.Msg, "got newline") && first.Pos.Col == 1 { // the parser has moved on
		line--
	}
	line = max(min(line, len(lines)), 1)
	if opened := unclosed(text); opened > 0 && opened < line { // the parser notices only later
		return mistake(file, opened, "a bracket that opens here is never closed")
	}
	return mistake(file, line, "%s", reword(habits, lines[line-1], reword(messages, first.Msg, first.Msg)))
}

var bracketsAndText = regexp.MustCompile(`(?s:""".*?"""|'''.*?''')|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|#.*|[][(){}]`)

// unclosed returns the line of the first bracket that is never closed, or 0.
func unclosed(text string) (line int) {
	depth := 0
	for _, at := range bracketsAndText.FindAllStringIndex(text, -1) {
		switch text[at[0]] {
		case '(', '[', '{':
			if depth++; depth == 1 {
				line = strings.Count(text[:at[0]], "\n") + 1
			}
		case ')', ']', '}':
			if depth--; depth == 0 {
				line = 0
			}
		}
	}
	return line
}

// lineOf returns the innermost line of the script. A builtin has none.
func lineOf(stack starlark.CallStack) int {
	for _, frame := range slices.Backward(stack) {
		if frame.Pos.Line > 0 {
			return int(frame.Pos.Line)
		}
	}
	return 0
}
