// Package libraries races other people's Redis locks, unmodified, through
// locktest or race_harness check, and keeps docs/libraries.md and the output of
// chapter 10's Java true. To rewrite them:
//
//	go test -tags realredis -timeout 30m ./libraries -update
package libraries
