package adapters;

import org.aspectj.lang.JoinPoint;
import org.aspectj.lang.reflect.MethodSignature;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.expression.spel.standard.SpelExpressionParser;

/** Builds a lock's key from the arguments of a call. */
public final class Keys {
  private Keys() {}

  /** Evaluates a Spring expression, such as "#product". */
  public static String of(JoinPoint call, String expression) {
    var method = ((MethodSignature) call.getSignature()).getMethod();
    var arguments =
        new MethodBasedEvaluationContext(
            call.getTarget(), method, call.getArgs(), new DefaultParameterNameDiscoverer());
    return new SpelExpressionParser().parseExpression(expression).getValue(arguments, String.class);
  }
}
