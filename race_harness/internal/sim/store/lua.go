package store

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	luajson "github.com/alicebob/miniredis/v2/gopher-json"
	lua "github.com/yuin/gopher-lua"

	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// An interpreter runs scripts. A script can set no global, so one VM serves
// them all.
type interpreter struct {
	budget
	compiled map[string]*lua.LFunction
	call     func(args []string) []byte // for the script that is running
}

// The part of Redis's Lua API that needs no Go. As in Redis, globals are fixed.
const prelude = `
local spend, rep, gsub = ..., string.rep, string.gsub
function string.rep(text, times) spend(#tostring(text) * times) return rep(text, times) end
function string.gsub(text, pattern, with, most)
	spend(type(with) == "string" and #tostring(text) * #with or 0)
	return gsub(text, pattern, with, most)
end
redis.LOG_DEBUG, redis.LOG_VERBOSE, redis.LOG_NOTICE, redis.LOG_WARNING = 0, 1, 2, 3
function redis.log() end
function redis.set_repl() end
function redis.replicate_commands() return true end
function redis.status_reply(text) return {ok = text} end
function redis.error_reply(text)
	text = text:gsub("^-", "")
	return {err = text:find(" ") and text or "ERR " .. text}
end
server, cjson = redis, require("json")
dofile, loadfile, module, package, print, require = nil
setmetatable(_G, {
	__index = function(_, name) error("Script attempted to access nonexistent global variable '" .. name .. "'", 2) end,
	__newindex = function(_, name) error("Script attempted to create global variable '" .. name .. "'", 2) end,
})`

func newInterpreter() *interpreter {
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	in := &interpreter{budget: newBudget(vm), compiled: map[string]*lua.LFunction{}}
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath} {
		vm.Push(vm.NewFunction(open))
		vm.Call(0, 0)
	}
	luajson.Preload(vm)
	vm.SetGlobal("redis", vm.SetFuncs(vm.NewTable(), map[string]lua.LGFunction{
		"call":  func(*lua.LState) int { return in.command(true) },
		"pcall": func(*lua.LState) int { return in.command(false) },
		"sha1hex": func(vm *lua.LState) int {
			sum := sha1.Sum([]byte(vm.ToString(1)))
			vm.Push(lua.LString(hex.EncodeToString(sum[:])))
			return 1
		},
	}))
	vm.SetGlobal("tonumber", vm.NewFunction(toNumber))
	setUp, err := vm.LoadString(prelude)
	if err != nil {
		panic(err)
	}
	vm.Push(setUp)
	vm.Push(vm.NewFunction(func(vm *lua.LState) int { in.spendBytes(float64(vm.CheckNumber(1))); return 0 }))
	vm.Call(1, 0)
	vm.SetContext(&in.budget)
	return in
}

// eval answers EVAL script numkeys key... arg..., and has call run the script's
// commands. It fails if the script runs out of its budget.
func (in *interpreter) eval(args []string, resp3 bool, call func([]string) []byte) ([]byte, error) {
	source, values := args[1], args[3:]
	keys, err := strconv.Atoi(args[2])
	if err != nil || keys < 0 || keys > len(values) {
		return []byte("-ERR the number of keys must be from 0 to the number of arguments\r\n"), nil
	}
	script := in.compiled[source]
	if script == nil {
		if len(in.compiled) > 200 { // a lock may put its token in the source
			clear(in.compiled)
		}
		code := source
		if strings.HasPrefix(code, "#!") { // a line of flags
			code = "--" + code
		}
		if script, err = in.vm.Load(strings.NewReader(code), "user_script"); err != nil {
			return resp.AppendLine(nil, '-', "ERR Error compiling script: "+oneLine.Replace(err.Error())), nil
		}
		script.Proto.IsVarArg &^= lua.VarArgNeedsArg // in Lua itself a script has no table arg, which is slow to make
		in.compiled[source] = script
	}
	in.vm.G.Global.RawSetString("KEYS", in.list(values[:keys]))
	in.vm.G.Global.RawSetString("ARGV", in.list(values[keys:]))
	in.call, in.left, in.ticks = call, maxInstructions, 0
	in.vm.Push(script)
	if err := in.vm.PCall(0, 1, nil); err != nil {
		in.vm.Push(failure(in.vm, err.(*lua.ApiError).Object)) //nolint:errorlint // PCall returns nothing else
	}
	reply := in.appendReply(nil, in.vm.Get(-1), resp3, 0)
	in.vm.Pop(1)
	in.call = nil
	if in.left < 0 {
		return nil, fmt.Errorf("the script %.80q does not end, or takes too much memory: it was stopped after the work of %d Lua instructions",
			strings.Join(strings.Fields(source), " "), maxInstructions)
	}
	return reply, nil
}

// toNumber is Lua's tonumber. gopher-lua's own knows neither 1e3 nor an integer
// beyond 64 bits.
func toNumber(vm *lua.LState) int {
	value, base := vm.CheckAny(1), vm.OptInt(2, 10)
	if value.Type() == lua.LTNumber && base == 10 {
		vm.Push(value)
		return 1
	}
	text := strings.ToLower(strings.TrimSpace(lua.LVAsString(value)))
	if base == 10 && strings.Contains(text, "0x") && !strings.Contains(text, "p") {
		text += "p0" // Go wants an exponent in hexadecimal
	}
	number, err := strconv.ParseFloat(text, 64)
	if base != 10 {
		var whole int64
		whole, err = strconv.ParseInt(strings.TrimPrefix(text, "0x"), base, 64)
		number = float64(whole)
	}
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(text, "_") {
		vm.Push(lua.LNil)
	} else {
		vm.Push(lua.LNumber(number))
	}
	return 1
}

func (in *interpreter) list(values []string) *lua.LTable {
	list := in.vm.CreateTable(len(values), 0)
	for _, value := range values {
		list.Append(lua.LString(value))
	}
	return list
}

// command is redis.call, which raises an error reply, or redis.pcall, which
// returns it.
func (in *interpreter) command(raise bool) int {
	vm := in.vm
	args := make([]string, max(vm.GetTop(), 1))
	for i := range args {
		if !lua.LVCanConvToString(vm.Get(i + 1)) {
			vm.RaiseError("Lua redis lib command arguments must be strings or integers")
		}
		args[i] = vm.ToString(i + 1)
	}
	wire := in.call(args)
	in.left -= commandCost + len(wire)/bytesPerInstruction
	reply := toLua(vm, resp.Parse(wire))
	if raise && resp.IsError(wire) {
		vm.Error(reply, 0)
	}
	vm.Push(reply)
	return 1
}

// failure is the error reply for what a script raised.
func failure(vm *lua.LState, raised lua.LValue) lua.LValue {
	if raised.Type() == lua.LTTable {
		return raised
	}
	return table(vm, "err", "ERR "+raised.String())
}

func table(vm *lua.LState, field, text string) *lua.LTable {
	t := vm.CreateTable(0, 1)
	t.RawSetString(field, lua.LString(text))
	return t
}

// toLua and appendReply convert replies by the rules in Redis's Lua API reference.

func toLua(vm *lua.LState, reply resp.Value) lua.LValue {
	switch {
	case reply.IsNil():
		return lua.LFalse
	case reply.IsError():
		return table(vm, "err", reply.Text)
	case reply.Bulk:
		return lua.LString(reply.Text)
	case reply.Kind == '+':
		return table(vm, "ok", reply.Text)
	case reply.Kind == ':':
		return lua.LNumber(reply.Int())
	}
	list := vm.CreateTable(len(reply.Items), 0)
	for _, item := range reply.Items {
		list.Append(toLua(vm, item))
	}
	return list
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

func (in *interpreter) appendReply(wire []byte, value lua.LValue, resp3 bool, depth int) []byte {
	in.left -= depth // a table may hold itself
	list, isTable := value.(*lua.LTable)
	switch {
	case in.left < 0:
		return nil
	case value == lua.LTrue:
		return resp.AppendNumber(wire, ':', 1)
	case value.Type() == lua.LTNumber:
		return resp.AppendNumber(wire, ':', int(lua.LVAsNumber(value)))
	case value.Type() == lua.LTString:
		in.left -= len(value.String()) / bytesPerInstruction
		return resp.AppendBulk(wire, value.String())
	case !isTable && resp3:
		return append(wire, "_\r\n"...)
	case !isTable:
		return append(wire, "$-1\r\n"...)
	case list.RawGetString("err") != lua.LNil:
		return resp.AppendLine(wire, '-', oneLine.Replace(list.RawGetString("err").String()))
	case list.RawGetString("ok") != lua.LNil:
		return resp.AppendLine(wire, '+', oneLine.Replace(list.RawGetString("ok").String()))
	}
	length := 0
	for list.RawGetInt(length+1) != lua.LNil {
		length++
	}
	wire = resp.AppendNumber(wire, '*', length)
	for i := range length {
		wire = in.appendReply(wire, list.RawGetInt(i+1), resp3, depth+1)
	}
	return wire
}
