// Package redisson tests what docs/dlock/redisson.md says, against Redisson itself on
// real servers. It needs -tags realredis, Maven and a JDK.
package redisson
