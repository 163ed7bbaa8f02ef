//go:build unix

package report

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assertOnlyFile(t *testing.T, name, want string) {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, want, string(text))
	files, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestCheckPathChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old.html", []byte("\ufeff<!DOCTYPE HTML>"), 0o600))

	require.NoError(t, CheckPath("old.html"))
	require.NoError(t, CheckPath("new.html"))
	assert.ErrorContains(t, CheckPath("."), "cannot write the page")
	assertOnlyFile(t, "old.html", "\ufeff<!DOCTYPE HTML>")
}

func TestCheckPathRefusesAFileThatIsNoPage(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("empty", nil, 0o600))
	require.NoError(t, os.WriteFile("adapter.py", []byte(`print("<html>")`), 0o600))
	require.NoError(t, CheckPath("empty"))
	assert.ErrorContains(t, CheckPath("adapter.py"), "adapter.py is not an HTML file")
}

func TestAWriteThatFailsHalfwayLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old.html", []byte("mine"), 0o600))

	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := Save("old.html", make([]byte, 2<<20))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	assert.EqualError(t, err, "cannot write the page: write old.html: file too large")
	assertOnlyFile(t, "old.html", "mine")
}

func TestSaveKeepsALinkAndAMode(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("old.html", []byte("mine"), 0o600))
	require.NoError(t, os.Symlink("old.html", "link.html"))

	require.NoError(t, Save("link.html", []byte("new")))
	require.NoError(t, os.Remove("link.html"))
	assertOnlyFile(t, "old.html", "new")
	info, err := os.Stat("old.html")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestSaveWritesIntoAPipe(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, syscall.Mkfifo("pipe", 0o600))
	require.NoError(t, CheckPath("pipe"))

	saved := make(chan error)
	go func() { saved <- Save("pipe", []byte("page")) }()
	assertOnlyFile(t, "pipe", "page")
	require.NoError(t, <-saved)
	info, err := os.Stat("pipe")
	require.NoError(t, err)
	assert.Equal(t, os.ModeNamedPipe, info.Mode().Type())
}
