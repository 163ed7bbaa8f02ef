package catalog

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/sim"
	"github.com/lockrace/lockrace/race_harness/internal/starlock"
)

// ScriptsFolder holds the lessons and the what-ifs in Starlark.
const ScriptsFolder = "docs/examples/starlark"

// IsScript reports whether a lock's name is that of a file in Starlark.
func IsScript(name string) bool { return strings.EqualFold(filepath.Ext(name), ".star") }

// Script returns the lock that a file in Starlark defines.
func Script(file File) (Entry, error) {
	lock, err := starlock.Compile(file.Name, file.Text)
	return Entry{Lock: lock, Summary: "your script", Files: []File{file}}, err
}

func readScript(path string) (Entry, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, starlock.MaxBytes+1))
	}
	if err != nil {
		return Entry{}, sim.Settingf("cannot read the script: %w", err)
	}
	return Script(File{Name: filepath.ToSlash(path), Text: strings.TrimPrefix(string(text), "\ufeff")})
}
