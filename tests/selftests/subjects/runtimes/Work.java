// SPDX-License-Identifier: GPL-2.0-or-later
// Work for a JVM. The arguments are its kind and its length in seconds.
import java.io.InputStream;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntToLongFunction;
import java.util.function.IntUnaryOperator;
import java.util.spi.ToolProvider;

public class Work {
    static long deadline;
    static volatile long sink;

    static boolean goesOn() {
        return System.nanoTime() < deadline;
    }

    abstract static class Shape {
        abstract double area(double scale);
    }

    static final Shape[] SHAPES = {
        new Shape() { double area(double scale) { return Math.sin(scale); } },
        new Shape() { synchronized double area(double scale) { return scale * scale; } },
        new Shape() { double area(double scale) { return Math.pow(scale, 1.5); } },
    };
    static final IntUnaryOperator[] OPERATORS = {
        x -> x + 1, x -> fibonacci(x % 5), x -> wide(x, 1, 2, 3, 4, 5, 6, 7, 8), Integer::reverse,
    };

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int wide(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
        return a + b + c + d + e + f + g + h + i + new Object().hashCode();
    }

    static void mixOnce(int round, Map<String, int[]> table) {
        int[] numbers = Arrays.copyOf(new int[] {round, 2, 3}, 4 + round % 40);
        table.put("key" + round % 50, numbers.clone());
        sink += OPERATORS[round % 4].applyAsInt(round) + (long) SHAPES[round % 3].area(round % 9);
    }

    // Calls of every kind, and no exception.
    static void mix() {
        Map<String, int[]> table = new HashMap<>();
        for (int round = 0; goesOn(); round = (round + 1) % 1000000) {
            mixOnce(round, table);
        }
    }

    // It always yields at one depth. Its branch is taken late, which throws compiled code away.
    public static class Chain implements Runnable {
        int calls;

        int descend(int depth) {
            if (depth == 0) {
                Thread.yield();
                return calls++;
            }
            int result = descend(depth - 1);
            return result % 1500 == 1499 ? result / depth : result;
        }

        public void run() {
            while (calls < 4000) {
                descend(20);
            }
        }
    }

    static void chain() {
        while (goesOn()) {
            new Chain().run();
        }
    }

    // Each copy of a class is compiled by itself.
    static Class<?> copyOf(String name) throws Exception {
        byte[] code;
        try (InputStream file = Work.class.getResourceAsStream(name + ".class")) {
            code = file.readAllBytes();
        }
        return new ClassLoader() {
            Class<?> define() { return defineClass(null, code, 0, code.length); }
        }.define();
    }

    // The copies are unloaded, so addresses are used again.
    static void churn() throws Exception {
        for (int round = 1; goesOn(); round++) {
            ((Runnable) copyOf("Work$Chain").getConstructor().newInstance()).run();
            if (round % 4 == 0) {
                System.gc();
            }
        }
    }

    public record Link(IntToLongFunction next) implements IntToLongFunction {
        public long applyAsLong(int batches) {
            return next.applyAsLong(batches);
        }
    }

    // The least time that one yield took, of many.
    static long timeYields(int batches) {
        long least = Long.MAX_VALUE;
        for (int batch = 0; batch < batches; batch++) {
            long start = System.nanoTime();
            for (int i = 0; i < 10; i++) {
                Thread.yield();
            }
            least = Math.min(least, (System.nanoTime() - start) / 10);
        }
        return least;
    }

    // Each frame is of another method, as in a real stack.
    static void time() throws Exception {
        IntToLongFunction chain = Work::timeYields;
        for (int depth = 0; depth < 27; depth++) {
            chain = (IntToLongFunction) copyOf("Work$Link").getConstructors()[0].newInstance(chain);
        }
        for (int round = 0; round < 500; round++) {
            chain.applyAsLong(round < 100 ? 1 : 0);
        }
        System.out.println(chain.applyAsLong(100));
    }

    static void compile() throws Exception {
        StringBuilder text = new StringBuilder("import java.util.*; import java.util.stream.*;\n");
        for (int i = 1; i <= 400; i++) {
            text.append("""
                class C%1$d<T extends Comparable<T>> {
                    record Pair<A>(A value, int count) {}
                    Map<String, List<Pair<T>>> group(List<T> all) {
                        return all.stream().sorted().map(v -> new Pair<>(v, %1$d))
                            .collect(Collectors.groupingBy(p -> p.value() + ":" + p.count()));
                    }
                    int pick(String s) { return switch (s) { case "a" -> 1; default -> s.length(); }; }
                }
                """.formatted(i));
        }
        Path source = Files.writeString(Path.of("Large.java"), text);
        do {
            ToolProvider javac = ToolProvider.findFirst("javac").get();
            if (javac.run(System.out, System.err, source.toString()) != 0) {
                System.exit(1);
            }
        } while (goesOn());
    }

    static Void serve(SocketChannel client, Map<String, Integer> counts) throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        for (ByteBuffer request = ByteBuffer.allocate(256); client.read(request.clear()) > 0;) {
            String text = StandardCharsets.UTF_8.decode(request.flip()).toString();
            StringBuilder reply = new StringBuilder();
            for (String word : text.repeat(8).split("[ /]+")) {
                reply.append(String.format("%s=%d;", word, counts.merge(word, 1, Integer::sum)));
            }
            client.write(ByteBuffer.wrap(digest.digest(reply.toString().getBytes())));
        }
        return null;
    }

    static void server(ExecutorService threads) throws Exception {
        var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(null);
        Map<String, Integer> counts = new ConcurrentHashMap<>();
        List<Callable<Void>> jobs = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            jobs.add(() -> serve(listener.accept(), counts));
            jobs.add(() -> {
                try (SocketChannel server = SocketChannel.open(listener.getLocalAddress())) {
                    for (int n = 0; goesOn(); n++) {
                        server.write(StandardCharsets.UTF_8.encode("GET /item/" + n % 1000));
                        server.read(ByteBuffer.allocate(32));
                    }
                }
                return null;
            });
        }
        for (var result : threads.invokeAll(jobs)) {
            result.get();
        }
        threads.shutdown();
        Files.delete(Path.of(listener.getLocalAddress().toString()));
    }

    public static void main(String[] arguments) throws Exception {
        mixOnce(0, new HashMap<>());
        Files.writeString(Path.of("started"), "");
        deadline = System.nanoTime() + Long.parseLong(arguments[1]) * 1000000000;
        switch (arguments[0]) {
            case "mix" -> mix();
            case "chain" -> chain();
            case "churn" -> churn();
            case "time" -> time();
            case "compile" -> compile();
            case "server" -> server(Executors.newCachedThreadPool());
            // By reflection, so that JDK 17 can compile this file.
            case "virtual" -> server((ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null));
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
