// Package bench measures dlock against the Redis locks that Go services use, and
// Redisson, on a redis-server that it starts. docs/dlock/speed.md has the command.
package bench
