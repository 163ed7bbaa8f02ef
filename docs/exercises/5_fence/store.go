// Package exercise is exercise 5: fence the store.
// Its task is in README.md.
//
//	go test ./docs/exercises/5_fence
package exercise

// Read returns the counter.
const Read = `-- read: KEYS[1] is the counter, KEYS[2] yours to use, ARGV[1] the fence.
-- TODO
return redis.call("GET", KEYS[1])`

// Write sets the counter.
const Write = `-- write: the same keys, ARGV[1] the fence, ARGV[2] the new value.
-- TODO
return redis.call("SET", KEYS[1], ARGV[2])`
