package learn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const folder = "docs/exercises/"

// An exercise is a folder with a judge_test.go, its task in README.md, and hints.txt.
type exercise struct{ root, name string }

// findExercises returns the exercises of the checkout that dir is in, in order.
func findExercises(dir string) (exercises []exercise) {
	judges, _ := fs.Glob(os.DirFS(dir), folder+"*/judge_test.go") // the pattern is valid
	if judges == nil && dir != filepath.Dir(dir) {
		return findExercises(filepath.Dir(dir))
	}
	for _, judge := range judges {
		exercises = append(exercises, exercise{dir, path.Base(path.Dir(judge))})
	}
	return exercises
}

// read takes a file that is gone, as in the middle of a save, to be empty.
func (e exercise) read(file string) []byte {
	text, _ := os.ReadFile(filepath.Join(e.root, folder, e.name, path.Base(file)))
	return text
}

// files returns the learner's Go files. Like the go command, it leaves out names
// that start with a dot or an underscore, as editors' own files do.
func (e exercise) files() []string {
	files, _ := fs.Glob(os.DirFS(e.root), folder+e.name+"/[^._]*.go") // the pattern is valid
	return slices.DeleteFunc(files, func(file string) bool { return path.Base(file) == "judge_test.go" })
}

// digest tells one answer from another. The progress file stores it.
func (e exercise) digest() string {
	digest := sha256.New()
	for _, file := range e.files() {
		fmt.Fprintf(digest, "%s %q", file, e.read(file))
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// A judgment is how far an exercise has come, and what the compiler or the judge said.
type judgment struct{ outcome, text string }

const solved = "solved"

// judge compiles an exercise's test and runs it. When it returns, the test has ended.
func (e exercise) judge(ctx context.Context) judgment {
	temp, err := os.MkdirTemp("", "lockrace-learn-")
	if err != nil {
		return judgment{"cannot be judged", err.Error()}
	}
	defer os.RemoveAll(temp)
	// The judges stop a lock that hangs. This stops an init function that does.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()

	test := filepath.Join(temp, "judge.exe")
	if said, ok := e.run(ctx, temp, "go", "test", "-c", "-o", test); !ok {
		return judgment{"does not compile", said}
	}
	said, ok := e.run(ctx, temp, test, "-test.v", "-test.paniconexit0")
	if !ok {
		return judgment{"not yet", said}
	}
	return judgment{solved, said}
}

// What go test says around the judge's words, and the judge's pointer to -hint.
var frame = regexp.MustCompile(`(?m)^(=== RUN .*|--- (PASS|FAIL): .*|PASS|FAIL.*|# \S+/exercises/.*| +For a hint, .*)\n|^    `)

// run runs a program in the exercise's folder, and returns the end of what it printed.
func (e exercise) run(ctx context.Context, temp, program string, args ...string) (said string, ok bool) {
	var printed tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(e.root, folder, e.name), &printed, &printed
	// A build that is killed cannot tidy up. A judge ends when its input does, as it will if learn is killed.
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+temp, "LOCKRACE_LEARN=1")
	_, err := cmd.StdinPipe()
	if err = cmp.Or(err, cmd.Run()); ctx.Err() != nil || err != nil && printed == nil {
		printed = fmt.Appendf(printed, "\nThe judge was stopped: %v.", cmp.Or(ctx.Err(), err))
	}
	return strings.TrimRight(frame.ReplaceAllString(string(printed), ""), " \n"), err == nil
}

// A tail keeps the last 32 KB written to it. A Println in a lock runs thousands
// of times in one search, and the verdict comes last.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	*t = append((*t)[max(len(*t)-32<<10, 0):], b...)
	return len(b), nil
}
