package sim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockrace/lockrace/race_harness/internal/history"
	"github.com/lockrace/lockrace/race_harness/internal/sim/resp"
)

// names replaces the tokens in a race with their owners' names, which makes its
// history readable and the same on every run. Redis itself is always given the
// real tokens.
//
// A long random word is a token wherever it appears. A short or counted one
// looks like any other value, so the lock's profile says where it is sent.
type names struct {
	prefix  string
	start   time.Time // zero if no number is a time
	profile *profile
	counts  map[history.Worker]int
	// A long race makes millions of tokens. Those not seen during a whole
	// generation are forgotten.
	recent, older map[string]string
	// Most texts come again and again, as a queue's do. This has them named.
	texts map[string]string
}

const generation = 1 << 14

func newNames(prefix string, start time.Time, p *profile) names {
	if p.numericTokens {
		start = time.Time{}
	}
	return names{prefix: prefix, start: start, profile: p, counts: map[history.Worker]int{}, recent: map[string]string{}, texts: map[string]string{}}
}

func (n *names) known(token string) string { return cmp.Or(n.recent[token], n.older[token]) }

// name returns a token's name. A new token belongs to sender.
func (n *names) name(token string, sender history.Worker) string {
	name, ok := n.recent[token]
	if ok {
		return name
	}
	if name, ok = n.older[token]; !ok {
		n.counts[sender]++
		name = history.Token(sender, n.counts[sender])
	}
	if len(n.recent) == generation {
		n.recent, n.older = map[string]string{}, n.recent
	}
	n.recent[token] = name
	return name
}

// text returns text with its tokens named, apart from short numbers.
func (n *names) text(text string, sender history.Worker) string {
	rename := func(token string) string { return n.name(token, sender) }
	switch {
	case len(n.profile.tokenArgs) > 0: // any short word may yet turn out to be a token
		if !isNumber(text) {
			text = n.value(text)
		}
		return n.replace(text, rename)
	case len(text) < minToken && n.prefix == "":
		return text
	}
	named, ok := n.texts[text]
	if !ok {
		if named = n.replace(text, rename); len(n.texts) == generation/16 {
			clear(n.texts) // which also has the tokens that are in use seen again
		}
		n.texts[text] = named
	}
	return named
}

// value names the short token in a value that is known to be a place for one.
func (n *names) value(text string) string {
	if len(n.profile.tokenArgs) == 0 {
		return text
	}
	token := withoutStamps(text, n.start)
	if name := n.known(token); name != "" {
		return strings.Replace(text, token, name, 1)
	}
	return text
}

func (n *names) reply(reply []byte, to history.Worker) string {
	if len(n.profile.tokenArgs) > 0 {
		reply = resp.Rewrite(reply, func(value string, isString bool) string {
			if isString {
				return n.value(value)
			}
			return value
		})
	}
	return n.text(resp.Text(reply), to)
}

// sortKey orders commands whatever their tokens are. It gives no new token a name.
func (n *names) sortKey(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		masked[i] = n.replace(arg, n.known)
	}
	return masked
}

func (n *names) command(args []string, sender history.Worker) history.Command {
	command := append(make(history.Command, 0, len(args)), strings.ToUpper(args[0]))
	rest := args[1:]
	if isScript(args) {
		command, rest = append(command, describe(rest[0]).name), rest[2:]
	}
	for _, arg := range rest {
		if len(n.profile.tokenArgs) > 0 && n.profile.tokenArgs[argument{command.Name(), len(command)}] {
			n.name(withoutStamps(arg, n.start), sender)
			arg = n.value(arg)
		}
		command = append(command, n.text(arg, sender))
	}
	return command
}

func (n *names) changes(raw []history.Change, sender history.Worker) (changes []history.Change) {
	for _, c := range raw {
		changes = append(changes, history.Change{Before: n.key(c.Before, sender), After: n.key(c.After, sender)})
	}
	// Redis's order depends on the real tokens.
	slices.SortFunc(changes, func(a, b history.Change) int { return cmp.Compare(a.After.Name, b.After.Name) })
	return changes
}

func (n *names) key(key history.Key, sender history.Worker) history.Key {
	key.Name, key.Items = n.text(key.Name, sender), slices.Clone(key.Items)
	for i, item := range key.Items {
		switch { // a counted token equals many a number that is none
		case n.profile.tokenPlaces[place{key.Name, true}]:
			item.Field = n.value(item.Field)
		case n.profile.tokenPlaces[place{key.Name, false}]:
			item.Value = n.value(item.Value)
		}
		key.Items[i] = history.Item{Field: n.text(item.Field, sender), Value: n.text(item.Value, sender)}
	}
	if key.Type != "list" && key.Type != "stream" {
		slices.SortFunc(key.Items, func(a, b history.Item) int {
			return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Value, b.Value))
		})
	}
	return key
}

// replace returns text without the race's prefix, and each word that is a token
// renamed.
func (n *names) replace(text string, rename func(token string) string) string {
	if n.prefix != "" {
		text = strings.ReplaceAll(text, n.prefix, "")
	}
	var out strings.Builder
	copied := 0
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && inToken(text[end]); {
			end++
		}
		end = start + beforeStampBoundary(text[start:end], n.start)
		named := start > 0 && text[start-1] == '<' && strings.HasPrefix(text[end:], ">") && end-start < minToken
		fraction := start > 0 && text[start-1] == '.' && withExponent.MatchString(text[start:end])
		if word := text[start:end]; !named && !fraction && n.isToken(word) {
			out.WriteString(text[copied:start])
			out.WriteString(rename(word))
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func (n *names) isToken(word string) bool {
	if len(word) < minToken {
		return len(n.profile.tokenArgs) > 0 && !isNumber(word) && n.known(word) != ""
	}
	return n.known(word) != "" || !n.profile.raw && !n.profile.constants[word] && looksRandom(word, n.start)
}

// beforeStampBoundary returns the length of a word up to the - or _ that joins
// a token to a timestamp, which must stay readable; or else the whole length.
func beforeStampBoundary(word string, start time.Time) int {
	isStamp := func(part string) bool {
		if len(part) < 10 || !isNumber(part) {
			return false
		}
		number, _ := strconv.ParseFloat(part, 64)
		_, ok := history.Timestamp(number, start)
		return ok
	}
	if i := strings.IndexAny(word, "-_"); i > 0 && isStamp(word[:i]) {
		return i
	}
	if i := strings.LastIndexAny(word, "-_"); i > 0 && isStamp(word[i+1:]) {
		return i
	}
	return len(word)
}

// inToken covers hex, base32, both kinds of base64, and UUIDs.
func inToken(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '=' || c == '_' || c == '-'
}

func isNumber(word string) bool { return strings.Trim(word, "-0123456789") == "" }

const minToken = 12

// withExponent matches what follows the point in a time such as 1.741942801002e+09.
var withExponent = regexp.MustCompile(`^\d+[eE]\+?\d\d?$`)

// looksRandom tells long tokens from timestamps and from names_like_this.
func looksRandom(word string, start time.Time) bool {
	if isNumber(word) {
		digits, _, _ := strings.Cut(strings.TrimPrefix(word, "-"), "-") // a stream's ID is a time and a count
		number, _ := strconv.ParseFloat(digits, 64)
		_, isTime := history.Timestamp(number, start)
		return !isTime
	}
	if len(word) == len("2006-01-02T15") && word[4] == '-' && word[10] == 'T' {
		return false
	}
	if strings.ContainsAny(word, "0123456789") {
		return true
	}
	isName := strings.ContainsAny(word, "_-") && (word == strings.ToLower(word) || word == strings.ToUpper(word))
	return len(word) >= 16 && !isName
}

// withoutStamps returns what is left of a value without its timestamps: the
// longest piece between them, less the separators.
func withoutStamps(value string, start time.Time) string {
	marked := history.ReplaceStamps(value, start, func(history.Stamp) string { return "\x00" })
	if marked == value {
		return value
	}
	longest := slices.MaxFunc(strings.Split(marked, "\x00"), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return strings.Trim(longest, ":|,;@#/ ")
}
