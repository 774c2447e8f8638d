/** One thread waits to enter a monitor, and one waits to be notified. Both use one call of libc's. */
public final class Monitors {
  private static final Object HELD = new Object();
  private static final Object NEWS = new Object();

  private static void enter() {
    synchronized (HELD) {
      System.out.println("entered");
    }
  }

  private static void awaitNews() {
    synchronized (NEWS) {
      try {
        NEWS.wait();
      } catch (InterruptedException interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    synchronized (HELD) {
      new Thread(Monitors::enter, "entering").start();
      new Thread(Monitors::awaitNews, "waiting").start();
      Thread.sleep(600);
      System.exit(0);
    }
  }
}
