package adapters;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The protocol of race_harness check. It needs only the JDK, so copy it into any project. */
final class Adapter {
  static final String URL = System.getenv("LOCKRACE_REDIS_URL");
  static final String KEY = System.getenv("LOCKRACE_KEY");
  static final long LEASE_MS = Long.parseLong(System.getenv("LOCKRACE_LEASE_MS"));

  /** Your code: it takes the lock, runs the work, and releases the lock. */
  interface Wrapper {
    void withLock(Work work) throws Exception;
  }

  /** What is done under the lock: say that we have it, and wait to be told "unlock". */
  interface Work {
    void run(Long fence) throws InterruptedException;

    default void run() throws InterruptedException {
      run(null);
    }
  }

  private final String thread;
  private final BlockingQueue<String> requests = new LinkedBlockingQueue<>();
  private boolean worked;

  private Adapter(String thread) {
    this.thread = thread;
  }

  /** Hands each request, such as "lock 2", to the thread that it names. */
  static void serve(Wrapper wrapper) throws IOException {
    Map<String, Adapter> threads = new HashMap<>();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    System.out.println("lockrace ready threads");
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      threads.computeIfAbsent(words[1], thread -> start(thread, wrapper)).requests.add(words[0]);
    }
    System.exit(0); // the client's own threads would keep the JVM alive
  }

  private static Adapter start(String thread, Wrapper wrapper) {
    Adapter adapter = new Adapter(thread);
    new Thread(() -> adapter.holdOnRequest(wrapper)).start();
    return adapter;
  }

  // An exception before the work answers "lock", and one after it answers "unlock".
  private void holdOnRequest(Wrapper wrapper) {
    while (true) {
      try {
        requests.take();
        worked = false;
        wrapper.withLock(this::work);
        answer(worked ? "ok" : "error the work was not run");
      } catch (Exception e) {
        answer("error " + e);
      }
    }
  }

  private void work(Long fence) throws InterruptedException {
    worked = true;
    answer(fence == null ? "ok" : "ok " + fence);
    requests.take();
  }

  private void answer(String text) {
    System.out.println("lockrace " + thread + " " + text);
  }
}
