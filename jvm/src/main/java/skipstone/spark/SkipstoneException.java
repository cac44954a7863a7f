package skipstone.spark;

/**
 * An error of the engine. A mistake in an option, filter or name is an illegal argument instead.
 */
public final class SkipstoneException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int code;

  SkipstoneException(int code, String message) {
    super(message);
    this.code = code;
  }

  /** The {@code skipstone_code} of skipstone.h. */
  public int code() {
    return code;
  }
}
