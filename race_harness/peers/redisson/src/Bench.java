import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.redisson.Redisson;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/**
 * Runs the workloads of ../bench on Redisson's RLock, inside one JVM, so that no pipe is timed.
 *
 * <p>A request is a line "NAME WORKERS CYCLES INCREMENT LIMIT". The answer is the wall time, and
 * then each wait. A worker stops early once the limit has passed. Times are in nanoseconds.
 */
public final class Bench {
  private final String host;
  private final int port;
  private final List<Worker> workers = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  // Shared, as the Go clients share one runtime.
  private final EventLoopGroup events =
      new MultiThreadIoEventLoopGroup(
          Runtime.getRuntime().availableProcessors(), NioIoHandler.newFactory());

  private Bench(String host, int port) {
    this.host = host;
    this.port = port;
  }

  /** Serves requests until its input ends. The arguments are Redis's host and port. */
  public static void main(String[] args) {
    try {
      Bench bench = new Bench(args[0], Integer.parseInt(args[1]));
      BufferedReader input = lines(System.in);
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println(bench.run(line.split(" ")));
      }
    } catch (IOException | InterruptedException | ExecutionException | RuntimeException e) {
      e.printStackTrace();
    }
    System.exit(0);
  }

  private static BufferedReader lines(InputStream stream) {
    return new BufferedReader(new InputStreamReader(stream, StandardCharsets.UTF_8));
  }

  private String run(String[] request)
      throws IOException, InterruptedException, ExecutionException {
    int count = Integer.parseInt(request[1]);
    int cycles = Integer.parseInt(request[2]);
    boolean increment = Boolean.parseBoolean(request[3]);
    while (workers.size() < count) {
      workers.add(newWorker());
    }

    long began = System.nanoTime();
    long deadline = began + Long.parseLong(request[4]);
    List<Callable<List<Long>>> jobs = new ArrayList<>();
    for (Worker worker : workers.subList(0, count)) {
      jobs.add(() -> worker.cycle(request[0], cycles, increment, deadline));
    }
    List<Future<List<Long>>> results = threads.invokeAll(jobs);
    StringJoiner answer = new StringJoiner(" ").add(Long.toString(System.nanoTime() - began));
    for (Future<List<Long>> waits : results) {
      waits.get().forEach(wait -> answer.add(wait.toString()));
    }
    return answer.toString();
  }

  private Worker newWorker() throws IOException {
    Config config = new Config().setEventLoopGroup(events).setExecutor(threads);
    config
        .useSingleServer()
        .setAddress("redis://" + host + ":" + port)
        .setConnectionMinimumIdleSize(2);
    Socket store = new Socket(host, port);
    store.setTcpNoDelay(true);
    return new Worker(Redisson.create(config), store, lines(store.getInputStream()));
  }

  /** A lock client of its own, and a plain connection for its work. */
  private record Worker(RedissonClient client, Socket store, BufferedReader replies) {
    List<Long> cycle(String name, int cycles, boolean increment, long deadline) throws IOException {
      RLock lock = client.getLock(name);
      List<Long> waits = new ArrayList<>();
      while (waits.size() < cycles && System.nanoTime() - deadline < 0) {
        long began = System.nanoTime();
        lock.lock();
        waits.add(System.nanoTime() - began);
        if (increment) {
          String counter = name + ":counter";
          boolean absent = ask("GET " + counter).equals("$-1");
          int value = absent ? 0 : Integer.parseInt(replies.readLine());
          ask("SET " + counter + " " + (value + 1));
        }
        lock.unlock();
      }
      return waits;
    }

    private String ask(String command) throws IOException {
      store.getOutputStream().write((command + "\r\n").getBytes(StandardCharsets.UTF_8));
      return replies.readLine();
    }
  }
}
