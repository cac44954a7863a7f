package skipstone.spark;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Owns a handle of the C interface. Spark never closes a table or a scan, so the garbage collector
 * frees those. Native methods take this object, which keeps it alive while they run.
 */
final class Handle implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final AtomicLong OPEN = new AtomicLong();

  private final Cleaner.Cleanable cleanable;
  private long address; // Read by the native methods.

  Handle(long address, LongConsumer free) {
    this.address = address;
    OPEN.incrementAndGet();
    cleanable =
        CLEANER.register(
            this,
            () -> {
              free.accept(address);
              OPEN.decrementAndGet();
            });
  }

  /** How many have yet to be freed in this process. */
  static long open() {
    return OPEN.get();
  }

  /** Runs {@code action} unless this is closed, and keeps other threads from closing it. */
  synchronized void ifOpen(Runnable action) {
    if (address != 0) {
      action.run();
    }
  }

  @Override
  public synchronized void close() {
    address = 0;
    cleanable.clean();
  }
}
