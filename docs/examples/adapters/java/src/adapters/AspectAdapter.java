package adapters;

import adapters.Adapter.Work;
import java.io.IOException;
import org.redisson.api.RedissonClient;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.EnableAspectJAutoProxy;

/** An adapter for chapter 10's annotation and aspect. Its argument is common or fixed. */
@EnableAspectJAutoProxy
public class AspectAdapter {
  /** Answers the harness's requests. */
  public static void main(String[] args) throws IOException {
    var spring = new AnnotationConfigApplicationContext();
    spring.registerBean(RedissonClient.class, RedissonAdapter::connect);
    spring.registerBean("common", adapters.common.LockAspect.class);
    spring.registerBean("fixed", adapters.fixed.LockAspect.class);
    spring.register(AspectAdapter.class);
    spring.refresh();
    AspectAdapter proxy = spring.getBean(AspectAdapter.class);
    switch (String.join(" ", args)) {
      case "common" -> Adapter.serve(work -> proxy.common(Adapter.KEY, work));
      case "fixed" -> Adapter.serve(work -> proxy.fixed(Adapter.KEY, work));
      default -> {
        spring.getBean(RedissonClient.class).shutdown();
        throw new IllegalArgumentException("name an aspect: common or fixed");
      }
    }
  }

  @adapters.common.Locked(key = "#product")
  void common(String product, Work work) throws InterruptedException {
    work.run();
  }

  @adapters.fixed.Locked(key = "#product")
  void fixed(String product, Work work) throws InterruptedException {
    work.run();
  }
}
