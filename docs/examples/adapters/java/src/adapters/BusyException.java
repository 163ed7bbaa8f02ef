package adapters;

/** Another worker has the lock: try again later. */
public final class BusyException extends RuntimeException {
  private static final long serialVersionUID = 1;
}
