// Package starlark holds locks as scripts, for the playground to start from:
// the five lessons, and the objections of docs/11-what-if.md. Their language is
// in docs/reference/starlark.md.
package starlark

import "embed"

// Source is the scripts.
//
//go:embed *.star
var Source embed.FS
