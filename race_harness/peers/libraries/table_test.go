package libraries

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const examples = "../../../docs/examples/adapters/"

// A library is a row of the page's table.
type library struct {
	name, language string
	pinned         string // the package whose version the row gives
	// command starts its adapter, in the language's folder. A Go lock needs none.
	command string
	lease   string // if not check's default
	// shown is a bug that check has no name for, and that one of the page's programs shows.
	shown string
}

const java = "java @java.args adapters."

var libraries = []library{
	{name: "Redisson `RLock`", language: "Java", pinned: "redisson", command: java + "RedissonAdapter watchdog"},
	{name: "Redisson `RLock`, with a lease", language: "Java", pinned: "redisson", command: java + "RedissonAdapter lease"},
	{name: "Redisson `RFencedLock`", language: "Java", pinned: "redisson", command: java + "RedissonAdapter fenced"},
	{name: "`@Locked` on Redisson, as commonly written", language: "Java", pinned: "redisson", command: java + "AspectAdapter common", lease: "10s"},
	{name: "`@Locked` on Redisson, fixed", language: "Java", pinned: "redisson", command: java + "AspectAdapter fixed"},
	{name: "Spring `RedisLockRegistry`", language: "Java", pinned: "spring-integration-redis", command: java + "RegistryAdapter lease"},
	{name: "Spring `RedisLockRegistry`, with renewal", language: "Java", pinned: "spring-integration-redis", command: java + "RegistryAdapter renewal"},
	{name: "`SETNX` + `GETSET` by hand, on Jedis", language: "Java", pinned: "jedis", command: java + "JedisAdapter"},
	{name: "redis-py `Lock`", language: "Python", pinned: "redis", command: ".venv/bin/python threads.py"},
	{name: "python-redis-lock, with `auto_renewal`", language: "Python", pinned: "python-redis-lock", command: ".venv/bin/python python_redis_lock.py"},
	{name: "redlock `acquire()`", language: "Node", pinned: "redlock", command: "node redlock.mjs acquire"},
	{name: "redlock `using()`, with retries", language: "Node", pinned: "redlock", command: "node redlock.mjs using",
		shown: "[no renewal after a long wait](#redlock-does-not-renew-after-a-long-wait)"},
	{name: "redlock `using()`, one try", language: "Node", pinned: "redlock", command: "node redlock.mjs using-once"},
	{name: "redis-semaphore `Mutex`", language: "Node", pinned: "redis-semaphore", command: "node semaphore.mjs"},
	{name: "redsync", language: "Go", pinned: "redsync/v4"},
	{name: "redsync + Extend loop", language: "Go", pinned: "redsync/v4"},
	{name: "redsync, 3 servers", language: "Go", pinned: "redsync/v4"},
	{name: "redislock", language: "Go", pinned: "bsm/redislock"},
	{name: "redislock + Refresh loop", language: "Go", pinned: "bsm/redislock"},
}

func libraryNamed(name string) library {
	return libraries[slices.IndexFunc(libraries, func(l library) bool { return l.name == name })]
}

// pins has, for each language, the file that pins its packages, and how it spells a pin.
var pins = map[string]struct{ file, pattern string }{
	"Java":   {examples + "java/pom.xml", `>NAME</artifactId>\s*<version>(.+)<`},
	"Python": {examples + "python/requirements.txt", `(?m)^NAME==(\S+)`},
	"Node":   {examples + "node/package.json", `"NAME": "(.+)"`},
	"Go":     {"../go.mod", `/NAME v(\S+)`},
}

func (l library) version(t *testing.T) string {
	t.Helper()
	pin := pins[l.language]
	text, err := os.ReadFile(pin.file)
	require.NoError(t, err)
	match := regexp.MustCompile(strings.Replace(pin.pattern, "NAME", l.pinned, 1)).FindSubmatch(text)
	require.NotNil(t, match, "%s does not pin %s", pin.file, l.pinned)
	return string(match[1])
}

// limits are the causes that are no bug of a lock's, unless its check says so.
var limits = []string{"lease-too-short", "endless-renewal", "paused-holder", "lock-forgotten"}

// row is the library's line of the table, given the causes of its bugs and those of its harm in the scenarios.
func (l library) row(t *testing.T, bugs, harms []string, lesson string) string {
	t.Helper()
	bugs = slices.Compact(slices.Sorted(slices.Values(bugs)))
	met := slices.DeleteFunc(slices.Clone(limits), func(limit string) bool {
		return !slices.Contains(harms, limit) || slices.Contains(bugs, limit)
	})
	if l.shown != "" {
		bugs = append(bugs, l.shown)
	}
	list := func(causes []string) string { return cmp.Or(strings.Join(causes, ", "), "none") }
	return line(l.name, l.language, l.version(t), list(bugs), list(met), cmp.Or(lesson, "none"))
}

// rowIn is the library's line of a table, if it has one.
func (l library) rowIn(table string) string {
	return regexp.MustCompile(`(?m)^` + regexp.QuoteMeta("| "+l.name+" | "+l.language+" | ") + `.*\n`).FindString(table)
}

// keepRow holds the table to one library's new line, so that each can be measured alone.
func (l library) keepRow(t *testing.T, row string) {
	t.Helper()
	librariesPage.keep(t, "libraries", func(old string) string {
		table := header("lock", "language", "version", "bugs", "limits", "nearest lesson")
		for _, other := range libraries {
			if other == l {
				table += row
			} else {
				table += other.rowIn(old)
			}
		}
		return table
	})
}

// check is the command line that races the library's adapter.
func (l library) check() string {
	if l.lease != "" {
		return "race_harness check --lease " + l.lease + " -- " + l.command
	}
	return "race_harness check -- " + l.command
}

// installs are what each language's folder needs before its adapters can start.
var installs = []struct{ folder, command string }{
	{"java", "mvn -q"},
	{"python", "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"},
	{"node", "npm ci"},
}

func TestThePageShowsTheCommandsThatAreRun(t *testing.T) {
	var blocks []string
	for _, install := range installs {
		block := "cd docs/examples/adapters/" + install.folder + "\n" + install.command + "\n"
		for _, l := range libraries {
			if strings.EqualFold(l.language, install.folder) {
				block += l.check() + "\n"
			}
		}
		blocks = append(blocks, fenced("sh", block))
	}
	librariesPage.keep(t, "commands", func(string) string { return strings.Join(blocks, "\n") })
}
