import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.NameMapper;

/**
 * Lets a Go test call Redisson's locks from Java threads. A request is one line, with tabs between
 * its fields, and the first names the thread that runs it:
 *
 * <pre>
 * THREAD connect PREFIX YAML                 makes a client, which is named after the thread
 * THREAD shutdown
 * THREAD CLIENT KIND NAME METHOD MILLIS...   calls a method of a lock
 * </pre>
 *
 * <p>The answer is the thread, and the result or the name of what was thrown.
 */
public final class Threads {
  private static final Map<String, RedissonClient> CLIENTS = new ConcurrentHashMap<>();

  private Threads() {}

  /** Serves requests until its input ends. */
  public static void main(String[] args) throws IOException {
    Map<String, ExecutorService> threads = new HashMap<>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    System.out.println("ready");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      List<String> request = List.of(line.split("\t"));
      threads
          .computeIfAbsent(request.get(0), name -> Executors.newSingleThreadExecutor())
          .execute(() -> System.out.println(request.get(0) + "\t" + answer(request)));
    }
    System.exit(0);
  }

  private static Object answer(List<String> request) {
    try {
      return switch (request.get(1)) {
        case "connect" -> connect(request.get(0), request.get(2), request.get(3));
        case "shutdown" -> shutdown(request.get(0));
        default -> call(
            lock(CLIENTS.get(request.get(1)), request.get(2), request.get(3)),
            request.get(4),
            request.subList(5, request.size()));
      };
    } catch (InvocationTargetException e) {
      return e.getCause().getClass().getSimpleName();
    } catch (ReflectiveOperationException | RuntimeException e) {
      return e.toString().replace('\n', ' ');
    }
  }

  private static Object connect(String client, String prefix, String yaml) {
    Config config = Config.fromYAML(yaml).setNettyThreads(2).setThreads(2);
    config.setNameMapper(
        new NameMapper() {
          @Override
          public String map(String name) {
            return prefix + name;
          }

          @Override
          public String unmap(String name) {
            return name.substring(prefix.length());
          }
        });
    CLIENTS.put(client, Redisson.create(config));
    return "checkLockSyncedSlaves=" + config.isCheckLockSyncedSlaves();
  }

  private static Object shutdown(String client) {
    CLIENTS.remove(client).shutdown();
    return null;
  }

  private static RLock lock(RedissonClient client, String kind, String name) {
    return switch (kind) {
      case "plain" -> client.getLock(name);
      case "fair" -> client.getFairLock(name);
      case "fenced" -> client.getFencedLock(name);
      case "read" -> client.getReadWriteLock(name).readLock();
      case "write" -> client.getReadWriteLock(name).writeLock();
      default -> throw new IllegalArgumentException(kind);
    };
  }

  private static Object call(RLock lock, String method, List<String> millis)
      throws ReflectiveOperationException {
    List<Class<?>> types = new ArrayList<>();
    List<Object> values = new ArrayList<>();
    for (String time : millis) {
      types.add(long.class);
      values.add(Long.valueOf(time));
    }
    if (!millis.isEmpty()) {
      types.add(TimeUnit.class);
      values.add(TimeUnit.MILLISECONDS);
    }
    return lock.getClass()
        .getMethod(method, types.toArray(Class<?>[]::new))
        .invoke(lock, values.toArray());
  }
}
