/** Split SECONDS: 60% of its time is in sixty, and 40% in forty. */
public class Split {
    static long total;

    static void sixty() {
        for (int i = 0; i < 600000; i++) total = total * 31 + i;
    }

    static void forty() {
        for (int i = 0; i < 400000; i++) total = total * 31 + i;
    }

    public static void main(String[] arguments) {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        System.out.println("ready");
        while (threads.getCurrentThreadCpuTime() < Double.parseDouble(arguments[0]) * 1e9) {
            sixty();
            forty();
        }
    }
}
