//go:build realredis && unix

package check_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The test binary is also each of these adapters.
var adapters = map[string]func(){
	// Ordinary clients.
	"pubsub":   pubSubAdapter,
	"blocking": blockingAdapter,
	"watch":    watchAdapter,
	"inline":   inlineAdapter,
	"fallback": fallbackAdapter,
	"long-ttl": func() { lease *= 2; serve(take, release) },
	"fenced-lease": func() {
		serve(func() error { err := take(); fence = fmt.Sprint(" ", client.Incr(ctx, key+":fence").Val()); return err }, release)
	},
	"counted":     countedAdapter,
	"slow-unlock": func() { unlockDelay = lease / 4; countedAdapter() },
	"no-lock":     func() { ping := func() error { return client.Ping(ctx).Err() }; serve(ping, ping) },
	"slow-start": func() {
		time.Sleep(3 * lease)
		client.Ping(ctx)
		first := true
		serve(func() error {
			err := take()
			if first { // as a JVM loads classes
				time.Sleep(2 * lease)
			}
			first = false
			return err
		}, release)
	},
	"hostile-text": func() {
		key += "\x1b]0;title\a<script>alert(1)</script>"
		serve(take, func() error { return errors.Join(release(), errors.New("\x1b[2J<img src=x onerror=alert(1)>")) })
	},

	// Adapters that misbehave.
	"exits-early":   func() { log.Fatal("no module named \x1b[31mredis\x1b]0;title\a") },
	"cannot-start":  func() { fmt.Println("lockrace error no licence"); _ = hang() },
	"never-ready":   func() { fmt.Println("READY"); _ = hang() },
	"unflushed":     func() { buffer := bufio.NewWriter(os.Stdout); out = buffer; serve(take, release); buffer.Flush() },
	"ok-first":      func() { fmt.Println("lockrace ok"); _ = hang() },
	"ready-twice":   func() { fmt.Println("lockrace ready"); serve(take, release) },
	"answers-twice": func() { serve(take, func() error { fmt.Println("lockrace ok"); return release() }) },
	"bad-fence":     func() { serve(func() error { fmt.Println("lockrace ok True"); return hang() }, release) },
	"floods-stdout": func() { serve(func() error { return flood(os.Stdout, "retrying\n") }, release) },
	"floods-stderr": func() { _ = flood(os.Stderr, "no line end ") },
	"hangs-in-lock": func() { serve(func() error { client.Ping(ctx); return hang() }, release) },
	"hangs-unlock":  func() { serve(take, hang) },
	"hangs-later":   func() { serve(take, after(2, release, hang)) },
	"hangs-if-late": func() {
		serve(take, func() error {
			if client.Get(ctx, key).Val() != token {
				return hang()
			}
			return release()
		})
	},
	"no-number": func() {
		fmt.Println("lockrace ready threads")
		_, _ = fmt.Scan(new(string))
		fmt.Println("lockrace ok")
		_ = hang()
	},
	"throws-later":   func() { serve(take, after(2, release, func() error { panic("lock not owned") })) },
	"wired-in":       func() { serve(func() error { return nil }, func() error { return nil }) },
	"wired-in-hangs": func() { serve(hang, hang) },
	"wired-in-fails": func() { serve(func() error { return errors.New("connection refused") }, hang) },
	"always-fails":   func() { serve(func() error { return client.Do(ctx, "GET").Err() }, release) },
	"new-command":    func() { serve(take, func() error { return client.Do(ctx, "HGETDELX", key).Err() }) },
	"new-in-script":  func() { serve(take, func() error { return eval(`return redis.call("hgetdelx", KEYS[1])`) }) },
	"new-library":    func() { serve(take, func() error { return eval(`return cmsgpack.pack(1)`) }) },
	"other-database": func() { client.Do(ctx, "SELECT", 3); _ = hang() },
	"tls":            func() { _, _ = tls.Dial("tcp", address, nil); _ = hang() },

	// Adapters that tell what happened to them, in the folder os.Args[2].
	"parent": parentAdapter,
	"child":  childAdapter,
}

// What every adapter starts with.
var (
	ctx      = context.Background()
	address  = net.JoinHostPort(os.Getenv("LOCKRACE_REDIS_HOST"), os.Getenv("LOCKRACE_REDIS_PORT"))
	key      = os.Getenv("LOCKRACE_KEY")
	lease, _ = time.ParseDuration(os.Getenv("LOCKRACE_LEASE_MS") + "ms")
	token    = rand.Text()
	fence    string // after a space
	client   *redis.Client
	out      interface{ WriteString(string) (int, error) } = os.Stdout
	lineEnd                                                = "\n"
)

func runAdapter(name string) {
	log.SetFlags(0)
	log.Println("starting", name)
	if strings.Contains(strings.Join(os.Environ(), " "), password) {
		log.Fatal("the adapter was handed the password")
	}
	client = redis.NewClient(&redis.Options{Addr: address, Password: "its own", ClientName: "adapter", Protocol: 3})
	adapters[name]()
}

func serve(lock, unlock func() error) {
	say := func(text string) { _, _ = out.WriteString(text + lineEnd) }
	say("lockrace adapter starting") // logging, for all that it begins with the word
	say("lockrace ready")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		if err := map[string]func() error{"lock": lock, "unlock": unlock}[requests.Text()](); err != nil {
			say("lockrace error " + strings.ReplaceAll(err.Error(), "\n", " "))
		} else {
			say("lockrace ok" + fence)
		}
	}
}

func hang() error {
	time.Sleep(10 * time.Minute)
	return nil
}

func flood(to *os.File, text string) (err error) {
	for written := 0; written < 1<<30 && err == nil; written += 1000 * len(text) {
		_, err = to.WriteString(strings.Repeat(text, 1000))
	}
	return err
}

// after does one thing n times, and then another.
func after(n int, first, then func() error) func() error {
	return func() error {
		n--
		if n >= 0 {
			return first()
		}
		return then()
	}
}

// takeOrWait is v4's Lock, with a choice of how to wait.
func takeOrWait(wait func()) error {
	for ; ; wait() {
		if got, err := client.SetNX(ctx, key, token, lease).Result(); got || err != nil {
			return err
		}
	}
}

func take() error { return takeOrWait(func() { time.Sleep(50 * time.Millisecond) }) }

func release() error { return releaseAnd("") }

func releaseAnd(wake string) error {
	return eval(`if redis.call("GET", KEYS[1]) == ARGV[1] then redis.call("DEL", KEYS[1]) ` + wake + ` end return 1`)
}

func eval(script string) error {
	return redis.NewScript(script).Run(ctx, client, []string{key, key + ":wake"}, token).Err()
}

// pubSubAdapter has its own prefix on the key, subscribes before it is ready,
// and pipelines. Unless a message wakes it, it waits for the whole TTL.
func pubSubAdapter() {
	key = "app:{" + key + "}"
	subscription := client.Subscribe(ctx, key+":wake")
	if _, err := subscription.Receive(ctx); err != nil {
		log.Fatal(err)
	}
	messages := subscription.Channel()
	serve(func() error {
		for {
			pipeline := client.Pipeline()
			got, ttl := pipeline.SetNX(ctx, key, token, lease), pipeline.PTTL(ctx, key)
			if _, err := pipeline.Exec(ctx); got.Val() || err != nil {
				return err
			}
			select {
			case m := <-messages:
				if m.Channel != key+":wake" {
					log.Fatal("a message came on ", m.Channel)
				}
			case <-time.After(ttl.Val()):
			}
		}
	}, func() error { return releaseAnd(`redis.call("PUBLISH", KEYS[2], "free")`) })
}

// blockingAdapter has its key wired in, and waits in BLPOP.
func blockingAdapter() {
	key = "theirs"
	serve(func() error {
		return takeOrWait(func() {
			if popped := client.BLPop(ctx, time.Second, key+":wake").Val(); len(popped) > 0 && popped[0] != key+":wake" {
				log.Fatal("popped ", popped)
			}
		})
	}, func() error { return releaseAnd(`redis.call("LPUSH", KEYS[2], 1)`) })
}

// watchAdapter speaks RESP2, connects anew for each call, and releases in a
// transaction.
func watchAdapter() {
	reconnect := func() {
		client.Close()
		options, _ := redis.ParseURL(os.Getenv("LOCKRACE_REDIS_URL") + "?protocol=2")
		client = redis.NewClient(options)
	}
	serve(func() error { reconnect(); return take() }, func() error {
		reconnect()
		return client.Watch(ctx, func(tx *redis.Tx) error {
			if tx.Get(ctx, key).Val() != token {
				return errors.New("not held")
			}
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Del(ctx, key).Err() })
			return err
		}, key)
	})
}

// inlineAdapter has no client, and ends its lines as Windows does.
func inlineAdapter() {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	replies := bufio.NewScanner(conn)
	call := func(format string, args ...any) string {
		fmt.Fprintf(conn, format+"\r\n", args...)
		replies.Scan()
		return replies.Text()
	}
	lineEnd = "\r\n"
	serve(func() error {
		for call("SET %s %s NX PX %d", key, token, lease.Milliseconds()) != "+OK" {
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	}, func() error {
		call(`EVAL "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end" 1 %s %s`, key, token)
		return nil
	})
}

// fallbackAdapter waits for replicas, and tries a newer server's commands first.
// It loads its script only once.
func fallbackAdapter() {
	sha := client.ScriptLoad(ctx, `if redis.call("GET", KEYS[1]) == ARGV[1] then redis.call("DEL", KEYS[1]) end return 1`).Val()
	serve(func() error { return errors.Join(take(), client.Wait(ctx, 1, 0).Err()) }, func() error {
		for _, command := range [][]any{{"DELIFEQ", key, token}, {"SET", key, "", "IFEQ", token, "PX", 1}, {"FCALL", "release", 1, key}} {
			if err := client.Do(ctx, command...).Err(); !redis.HasErrorPrefix(err, "unknown command") && !redis.HasErrorPrefix(err, "syntax error") {
				return err
			}
		}
		return client.EvalSha(ctx, sha, []string{key}, token).Err()
	})
}

var unlockDelay time.Duration

// countedAdapter's tokens are short, and its release is v3's.
func countedAdapter() {
	token = fmt.Sprint(os.Getpid())
	serve(take, func() error {
		time.Sleep(unlockDelay)
		if client.Get(ctx, key).Val() != token {
			return errors.New("not held")
		}
		return client.Del(ctx, key).Err()
	})
}

// parentAdapter is a launcher, as npx is. It ignores the end of its input.
func parentAdapter() {
	heartbeat()
	child := exec.Command(os.Args[0], "child", os.Args[2])
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	log.Println(child.Run(), hang())
}

func childAdapter() {
	heartbeat()
	serve(take, release)
	_ = hang()
}

// heartbeat keeps appending the time to a file that is named after the process.
func heartbeat() {
	file, err := os.Create(fmt.Sprint(os.Args[2], "/", os.Getpid()))
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for now := range time.Tick(20 * time.Millisecond) {
			fmt.Fprintln(file, now.UnixMilli())
		}
	}()
}
