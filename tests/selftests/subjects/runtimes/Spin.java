// SPDX-License-Identifier: GPL-2.0-or-later
public class Spin {
    static int inner() {
        int total = 0;
        for (int i = 0; i < 200000; i++) {
            total = total * 31 + i;
        }
        return total;
    }

    static int descend(int depth) {
        return depth == 0 ? inner() : descend(depth - 1) + 1;
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 1500; round++) {
            descend(20);
        }
    }
}
