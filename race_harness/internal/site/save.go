package site

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockrace/lockrace/race_harness/internal/report"
)

// manifest lists what Save wrote into a folder, in the format of sha256sum.
const manifest = ".lockrace-site"

// MakeFolder creates dir if need be, and checks that files can be written there.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("cannot make the folder %s: %w", dir, errors.Unwrap(err))
	}
	var cause *fs.PathError
	if errors.As(report.CheckWritable(filepath.Join(dir, manifest)), &cause) {
		return fmt.Errorf("cannot write into the folder %s: %w", dir, cause.Err)
	}
	return nil
}

// Save writes the files into dir. It replaces or removes only what an earlier
// Save wrote and nobody has changed since. If any other file is in the way, it
// writes nothing.
func (f Files) Save(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	earlier, err := root.ReadFile(manifest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours := map[string]bool{} // the names of the files that are as we left them
	for line := range strings.Lines(string(earlier)) {
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
		if data, err := root.ReadFile(name); err == nil && entry(name, data) == line {
			ours[name] = true
		}
	}

	var entries []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) && !ours[name] {
			return fmt.Errorf("%s is in the way, and is not as site wrote it: move it, or choose another folder; nothing was written",
				filepath.Join(dir, name))
		}
		entries = append(entries, entry(name, f[name])...)
	}

	// Until all are written, a file may be of either build.
	if err := replace(root, manifest, slices.Concat(earlier, entries)); err != nil {
		return err
	}
	for name, data := range f {
		if err := replace(root, name, data); err != nil {
			return err
		}
		delete(ours, name)
	}
	for stale := range ours {
		if err := root.Remove(stale); err != nil {
			return err
		}
	}
	return replace(root, manifest, entries)
}

func entry(name string, data []byte) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256(data), name)
}

// replace writes a file whole, or not at all.
func replace(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return report.Save(filepath.Join(root.Name(), name), data)
}
