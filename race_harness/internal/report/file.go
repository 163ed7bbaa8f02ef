package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

var htmlStart = regexp.MustCompile(`(?is)^\x{feff}?\s*(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body)`)

// CheckPath reports whether a page could be saved to path, so that nobody
// waits for the races only to be told that it cannot. It changes nothing there.
// It refuses to replace a file that has content and is not HTML.
func CheckPath(path string) error {
	if old, err := os.Stat(path); err == nil && old.Mode().IsRegular() && old.Size() > 0 {
		if content, err := os.ReadFile(path); err == nil && !htmlStart.Match(content) {
			return fmt.Errorf("%s is not an HTML file, and would be replaced: name another file, or delete this one", path)
		}
	}
	return CheckWritable(path)
}

// CheckWritable is CheckPath for a file of any kind.
func CheckWritable(path string) error {
	return writeBeside(path, nil, func(string, string) error { return nil })
}

// Save writes a page to path. If that fails, the file that was there is unchanged.
func Save(path string, page []byte) error { return writeBeside(path, page, os.Rename) }

// writeBeside writes data to a new file in the folder of path, and has finish
// put it in place.
func writeBeside(path string, data []byte, finish func(from, to string) error) (err error) {
	defer func() {
		if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
			err = &fs.PathError{Op: cause.Op, Path: path, Err: cause.Err} // not the new file's name
		}
		if err != nil {
			err = fmt.Errorf("cannot write the page: %w", err)
		}
	}()

	target, mode := path, fs.FileMode(0o644)
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() && !old.IsDir() { // a device or a pipe must not be replaced
			if data == nil {
				return nil
			}
			return os.WriteFile(path, data, mode)
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		file.Close()
		mode = old.Mode().Perm()
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}

	beside := filepath.Join(filepath.Dir(target), ".lockrace-"+rand.Text())
	file, err := os.OpenFile(beside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(beside)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return finish(beside, target)
}
