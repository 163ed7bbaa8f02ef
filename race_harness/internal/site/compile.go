package site

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/lockrace/lockrace"

// FindCheckout returns the top of the checkout that holds the current folder.
func FindCheckout(ctx context.Context) (string, error) {
	dir, err := goTool(ctx, "", nil, "list", "-m", "-f", "{{.Dir}}", module)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("site needs Go to compile the engine, and there is no go on the PATH")
	case err != nil || dir == "":
		return "", errors.New("site builds from the source: run it inside a checkout of lockrace")
	}
	return dir, nil
}

// compileEngine returns engine.js, which hands the page the harness as gzipped
// WebAssembly, and the script of the Web Worker that runs it. It is a script
// because a page that is opened from a disk can load nothing else.
func compileEngine(ctx context.Context, checkout string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "lockrace-engine")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "engine.wasm")
	if _, err := goTool(ctx, checkout, []string{"GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0"},
		"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, "./race_harness/internal/site/engine/wasm"); err != nil {
		return nil, err
	}
	wasm, err := os.ReadFile(output)
	if err != nil {
		return nil, err
	}
	goroot, err := goTool(ctx, checkout, nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	runtime, err := os.ReadFile(filepath.Join(goroot, "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return nil, err
	}

	// None of these can fail: they read from memory, and write to it.
	worker, _ := web.ReadFile("web/engine-worker.js")
	var zipped bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	_, _ = zip.Write(wasm)
	_ = zip.Close()
	engine, err := json.Marshal(struct {
		Worker string `json:"worker"`
		Wasm   []byte `json:"wasm"`
	}{string(slices.Concat(runtime, worker)), zipped.Bytes()})
	return fmt.Appendf(nil, "window.lockraceEngine = %s;\n", engine), err
}

func goTool(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var complaint bytes.Buffer
	tool := exec.CommandContext(ctx, "go", args...)
	tool.Dir, tool.Env, tool.Stderr = dir, append(os.Environ(), env...), &complaint
	out, err := tool.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
