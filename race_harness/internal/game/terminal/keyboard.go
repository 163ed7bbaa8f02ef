package terminal

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const prompt = "> "

// A keyboard reads lines after a prompt. Escape sequences never reach the game:
// the up arrow sends ESC [ A, which would otherwise run A.
type keyboard struct {
	terminal *os.File // nil for a pipe
	read     func() (string, error)
}

func newKeyboard(in io.Reader, out io.Writer) keyboard {
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return keyboard{file, term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, prompt).ReadLine}
	}
	lines := bufio.NewScanner(in)
	return keyboard{read: func() (string, error) {
		fmt.Fprint(out, prompt)
		scanned := lines.Scan()
		line := strings.Join(strings.FieldsFunc(ansi.Strip(ss3.Replace(lines.Text())), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
		fmt.Fprintln(out, fit(line, len(prompt))) // as a terminal would echo it
		if !scanned {
			return "", cmp.Or(lines.Err(), io.EOF)
		}
		return line, nil
	}}
}

// Some terminals send an arrow as ESC O A, of which Strip would leave the A.
var ss3 = strings.NewReplacer("\x1bO", "\x1b[")

// readLine returns the next line. A read cannot be called off, so if ctx ends
// it is left behind.
func (k keyboard) readLine(ctx context.Context) (string, error) {
	if k.terminal != nil {
		cooked, err := term.MakeRaw(int(k.terminal.Fd()))
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(int(k.terminal.Fd()), cooked) }()
	}
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = k.read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		return line, err
	}
}
