//go:build js

// Command wasm is the site's engine, for a Web Worker. Requests and responses
// are strings of JSON.
package main

import (
	"context"
	"runtime/debug"
	"syscall/js"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/site/engine"
)

func main() {
	debug.SetGCPercent(400) // races make much garbage and keep little
	sim.Main(func(run sim.Runner) int {
		worker, requests := js.Global(), make(chan string, 1)
		worker.Call("listen", js.FuncOf(func(_ js.Value, args []js.Value) any {
			requests <- args[0].String()
			return nil
		}))
		e := engine.New(run)
		for request := range requests {
			e.Answer(context.Background(), []byte(request), func(response []byte) { worker.Call("postMessage", string(response)) })
		}
		return 0
	})
}
