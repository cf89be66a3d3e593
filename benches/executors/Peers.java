import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The workloads of workloads.rs on Java's executors: Peers CONTENDER WORKERS WORKLOAD PARAMETER...
 *
 * <p>Each is first rehearsed at a tenth of its size, so that compiled code is timed. Memory is the heap in use
 * after a collection, because the whole heap is resident from the start.
 */
public class Peers {
    static final long MS = 1_000_000, SECOND = 1000 * MS, SETTLE = 100 * MS;
    static final Map<String, Double> OVERRAN = Map.of("overran", 1.0);
    /** A sum for each thread, 128 bytes from the next. */
    static final int THREADS = 256, STRIDE = 16;

    final ExecutorService pool;
    final boolean rehearsal;
    final int million;
    static AtomicLongArray sums;
    long startWall, startCpu;

    public static void main(String[] args) throws Exception {
        var rehearsal = new Peers(args, true);
        rehearsal.run(args);
        rehearsal.pool.shutdownNow();
        rehearsal.pool.awaitTermination(10 * SECOND, NANOSECONDS);
        rehearsal = null;
        System.gc();
        new Peers(args, false).run(args).forEach((name, value) -> System.out.println(name + " " + value));
        Runtime.getRuntime().halt(0);
    }

    Peers(String[] args, boolean rehearsal) {
        this.rehearsal = rehearsal;
        million = rehearsal ? 100_000 : 1_000_000;
        sums = new AtomicLongArray(THREADS * STRIDE);
        int workers = Integer.parseInt(args[1]);
        pool = switch (args[0]) {
            case "jdk-forkjoin" -> new ForkJoinPool(workers);
            case "jdk-pool" -> Executors.newFixedThreadPool(workers);
            case "jdk-scheduled" -> new ScheduledThreadPoolExecutor(workers);
            default -> throw new IllegalArgumentException(args[0]);
        };
        if (pool instanceof ThreadPoolExecutor threads) threads.prestartAllCoreThreads();
        if (pool instanceof ScheduledThreadPoolExecutor timer) timer.setRemoveOnCancelPolicy(true);
    }

    Map<String, Double> run(String[] args) throws Exception {
        int first = Integer.parseInt(args[3]);
        return switch (args[2]) {
            case "schedule" -> schedule(first);
            case "churn" -> churn(first, Integer.parseInt(args[4]));
            case "fire" -> fire(first * MS, Integer.parseInt(args[4]) * MS);
            case "lateness" -> lateness(first);
            case "execute" -> execute(first);
            default -> throw new IllegalArgumentException(args[2]);
        };
    }

    Map<String, Double> schedule(int threads) throws Exception {
        long before = heap();
        fill(threads, million);
        var figures = costPer(million);
        figures.put("bytes", (heap() - before) / (double) million);
        return figures;
    }

    Map<String, Double> churn(int threads, int inFlight) throws Exception {
        fill(1, million / 10);
        long before = heap();
        share(threads, 2 * million, (from, to) -> {
            var waiting = new ArrayDeque<Future<?>>();
            int each = inFlight / threads;
            for (long n = from; n <= to; n++) {
                var handle = after(30 * SECOND, task(n));
                if (each == 0) handle.cancel(false);
                else if (waiting.add(handle) && waiting.size() > each) waiting.remove().cancel(false);
            }
            waiting.forEach(handle -> handle.cancel(false));
        });
        catchUp();
        var figures = costPer(2 * million);
        figures.put("grown_mb", Math.max(0, heap() - before) / 1e6);
        return figures;
    }

    Map<String, Double> fire(long lead, long fullWindow) throws Exception {
        long window = rehearsal ? fullWindow / 10 : fullWindow;
        long opens = System.nanoTime() + (rehearsal ? 0 : lead + SETTLE);
        var random = new SplittableRandom(1);
        for (long n = 1; n <= million; n++) after(opens + random.nextLong(window) - System.nanoTime(), task(n));
        if (!readyBefore(opens)) return OVERRAN;
        startAt(opens);
        NANOSECONDS.sleep(opens + window - System.nanoTime());
        waitFor(million);
        return costPer(million);
    }

    Map<String, Double> lateness(int pending) throws Exception {
        int tasks = rehearsal ? 20_000 : 2000;
        long gap = rehearsal ? MS / 200 : MS;
        fill(1, rehearsal ? 0 : pending);
        var late = new long[tasks];
        var done = new CountDownLatch(tasks);
        long first = System.nanoTime() + (rehearsal ? 0 : SETTLE);
        for (int n = 0; n < tasks; n++) {
            int index = n;
            long deadline = first + n * gap;
            after(deadline - System.nanoTime(), () -> {
                late[index] = System.nanoTime() - deadline;
                done.countDown();
            });
        }
        if (!readyBefore(first)) return OVERRAN;
        startAt(first);
        done.await();
        var cost = costPer(1);
        Arrays.sort(late);
        return Map.of(
                "p50_us", late[(tasks - 1) / 2] / 1e3,
                "p99_us", late[(tasks - 1) * 99 / 100] / 1e3,
                "early", (double) Arrays.stream(late).filter(ns -> ns < 0).count(),
                "cpu_percent", 100 * cost.get("cpu_ns") / cost.get("wall_ns"));
    }

    Map<String, Double> execute(int threads) throws Exception {
        share(threads, 2 * million, (from, to) -> {
            for (long n = from; n <= to; n++) pool.execute(task(n));
        });
        waitFor(2 * million);
        return costPer(2 * million);
    }

    void fill(int threads, long tasks) throws Exception {
        share(threads, tasks, (from, to) -> {
            var random = new SplittableRandom(from);
            for (long n = from; n <= to; n++) after(random.nextLong(60 * SECOND, 120 * SECOND), task(n));
        });
        catchUp();
    }

    interface Part {
        void run(long from, long to);
    }

    void share(int threads, long tasks, Part part) throws Exception {
        var start = new Phaser(threads);
        var others = new Thread[threads - 1];
        for (int i = 1; i < threads; i++) {
            long from = tasks * i / threads + 1, to = tasks * (i + 1) / threads;
            others[i - 1] = Thread.ofPlatform().start(() -> {
                start.arriveAndAwaitAdvance();
                part.run(from, to);
            });
        }
        startCpu = cpu();
        startWall = System.nanoTime();
        start.arriveAndAwaitAdvance();
        part.run(1, tasks / threads);
        for (var other : others) other.join();
    }

    Future<?> after(long delay, Runnable task) {
        return ((ScheduledExecutorService) pool).schedule(task, delay, NANOSECONDS);
    }

    void catchUp() throws Exception {
        // A latch and not get(), with which ForkJoinPool may run the marker on this thread.
        var marker = new CountDownLatch(1);
        after(0, marker::countDown);
        marker.await();
    }

    boolean readyBefore(long opens) throws Exception {
        catchUp();
        return rehearsal || opens - System.nanoTime() > SETTLE / 4;
    }

    static Runnable task(long number) {
        return () -> {
            int slot = (int) (Thread.currentThread().threadId() % THREADS) * STRIDE;
            sums.setOpaque(slot, sums.getPlain(slot) + number);
        };
    }

    static void waitFor(long tasks) throws Exception {
        while (true) {
            long total = 0;
            for (int slot = 0; slot < sums.length(); slot += STRIDE) total += sums.getOpaque(slot);
            if (total == tasks * (tasks + 1) / 2) return;
            Thread.sleep(0, 500_000);
        }
    }

    void startAt(long wall) {
        startCpu = cpu();
        startWall = wall;
    }

    Map<String, Double> costPer(double operations) {
        double wall = System.nanoTime() - startWall;
        return new ConcurrentHashMap<>(Map.of("wall_ns", wall / operations, "cpu_ns", (cpu() - startCpu) / operations));
    }

    /** In steps of 10 ms. */
    static long cpu() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    long heap() {
        if (!rehearsal) System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
