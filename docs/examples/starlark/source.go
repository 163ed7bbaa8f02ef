// Package starlark holds the five lessons as scripts, for the playground to
// start from. docs/reference/starlark.md describes their language.
package starlark

import "embed"

// Source is the scripts.
//
//go:embed *.star
var Source embed.FS
