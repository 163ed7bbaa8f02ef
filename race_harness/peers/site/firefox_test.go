package site

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheSiteWorksInFirefox(t *testing.T) {
	f, base := startFirefox(t), host()

	f.open(base + "03-token-owner.html")
	f.click(".live .next-failure")
	f.await(".live .line.active", `"DEL"`)
	f.click(".live .last")
	f.await(".live .conclusion", "deleted")

	f.open(base + "levels/lost-update.html")
	for action := range strings.SplitSeq(solutions["lost-update"], ",") {
		f.click(button(action))
	}
	f.await(".message", "You did it")

	f.open(base + "playground.html#start=v3")
	f.press("textarea", "# typed in Firefox")
	f.click(".workbench .run")
	f.await(".findings", "split-release")

	f.open(base + "present-45.html#screen=4")
	f.press("body", strings.Repeat(pageDown, 2))
	f.await("footer .count", "step 3")

	f.open(base + "table.html#lock=v2&scenario=slow-work")
	f.await(".row[aria-current]", "foreign delete")
}

const pageDown = "\ue00f" // in WebDriver

// A firefox is a headless Firefox. It is driven through Marionette, its own
// form of WebDriver, which needs no other program.
type firefox struct {
	t    *testing.T
	conn *bufio.ReadWriter
}

func startFirefox(t *testing.T) *firefox {
	profile := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("marionette.port", 0);`), 0o644)) // any free one
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		program = "firefox"
	}
	browser := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	browser.Env = append(os.Environ(), "HOME="+profile)
	require.NoError(t, browser.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(20*time.Second, func() { _ = browser.Process.Kill() }).Stop()
		_ = browser.Wait()
	})

	var conn net.Conn
	require.Eventually(t, func() bool {
		port, _ := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if len(port) > 0 {
			conn, _ = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return conn != nil
	}, 2*time.Minute, 50*time.Millisecond, "Firefox did not start")
	require.NoError(t, conn.SetDeadline(time.Now().Add(5*time.Minute)))

	f := &firefox{t, bufio.NewReadWriter(bufio.NewReader(conn), bufio.NewWriter(conn))}
	f.receive() // its greeting
	f.call("WebDriver:NewSession", params{"timeouts": params{"script": 60_000, "implicit": 60_000}})
	t.Cleanup(func() {
		defer conn.Close()
		f.call("Marionette:Quit", params{})
	})
	return f
}

type params = map[string]any

// A message is its length, a colon, and JSON.
func (f *firefox) receive() []byte {
	var length int
	_, err := fmt.Fscanf(f.conn, "%d:", &length)
	require.NoError(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.conn, message)
	require.NoError(f.t, err)
	return message
}

// call sends a command, which must succeed, and returns its value.
func (f *firefox) call(command string, with params) any {
	f.t.Helper()
	request, err := json.Marshal([]any{0, 1, command, with})
	require.NoError(f.t, err)
	fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	require.NoError(f.t, f.conn.Flush())

	var failure, result params
	require.NoError(f.t, json.Unmarshal(f.receive(), &[]any{new(int), new(int), &failure, &result}))
	require.Nil(f.t, failure["message"], "%s %v", command, with)
	return result["value"]
}

func (f *firefox) open(address string) { f.call("WebDriver:Navigate", params{"url": address}) }

func (f *firefox) find(selector string) any {
	f.t.Helper()
	const idKey = "element-6066-11e4-a52e-4f735466cecf" // fixed by the WebDriver standard
	return f.call("WebDriver:FindElement", params{"using": "css selector", "value": selector}).(params)[idKey]
}

func (f *firefox) click(selector string) {
	f.t.Helper()
	f.call("WebDriver:ElementClick", params{"id": f.find(selector)})
	f.find("body:not([aria-busy])")
}

func (f *firefox) press(selector, keys string) {
	f.t.Helper()
	f.call("WebDriver:ElementSendKeys", params{"id": f.find(selector), "text": keys})
}

// await waits for the elements that match to have some words in them.
func (f *firefox) await(selector, words string) {
	f.t.Helper()
	var text string
	for deadline := time.Now().Add(time.Minute); !strings.Contains(text, words) && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		text = f.call("WebDriver:ExecuteScript", params{
			"script": `return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText).join(" ")`, "args": []string{selector},
		}).(string)
	}
	assert.Contains(f.t, text, words, selector)
}
