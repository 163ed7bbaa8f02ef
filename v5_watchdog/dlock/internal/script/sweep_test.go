//go:build sweep

package script

func init() { states = 2000 }
