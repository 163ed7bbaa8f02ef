package store

import (
	"context"

	lua "github.com/yuin/gopher-lua"
)

// A lock's script takes some hundreds of instructions. Commands and strings are
// counted as instructions too, which bounds a script's memory.
const (
	maxInstructions     = 1_000_000
	commandCost         = 50
	bytesPerInstruction = 16
)

// A budget ends a script that has done too much. It is the VM's context, since
// gopher-lua has no other hook: it calls Done before every instruction.
type budget struct {
	context.Context
	vm          *lua.LState
	left, ticks int
}

func newBudget(vm *lua.LState) budget {
	ended, end := context.WithCancel(context.Background())
	end()
	return budget{Context: ended, vm: vm, left: maxInstructions}
}

// It is made outside any synctest bubble, so that every race may use it.
var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (b *budget) Done() <-chan struct{} {
	b.left--
	b.ticks++
	if b.ticks%7 == 0 { // concatenation has no hook either, but its result is in a register
		for i := b.vm.GetTop(); i > 0; i-- {
			if text, ok := b.vm.Get(i).(lua.LString); ok && len(text) > 1024 {
				b.left -= len(text) / bytesPerInstruction
			}
		}
	}
	if b.left < 0 {
		return closed
	}
	return nil
}

// spendBytes is called before a string of this size is made.
func (b *budget) spendBytes(size float64) {
	b.left -= int(min(max(size, 0)/bytesPerInstruction, maxInstructions+1))
	if b.left < 0 {
		b.vm.RaiseError("out of memory")
	}
}
