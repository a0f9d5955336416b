// SPDX-License-Identifier: GPL-2.0-or-later
// Big integers, in sizes on both sides of GMP's first thresholds between algorithms.
#include <gmp.h>

#include <array>

#include "workload.hpp"

int main() {
    const auto bytes = noise(1 << 16);
    mpz_t a, b, product, quotient, rest;
    mpz_inits(a, b, product, quotient, rest, nullptr);
    const auto choose = [&](int limbs) {
        mpz_import(a, limbs, -1, sizeof(mp_limb_t), 0, 0, bytes.data());
        mpz_import(b, limbs * 3 / 4 + 1, -1, sizeof(mp_limb_t), 0, 0, &bytes[4096]);
        mpz_setbit(b, 0);
    };
    run_between_markers([&](int round) {
        for (const int limbs : {1, 3, 10, 40}) {
            choose(limbs + round);
            mpz_mul(product, a, b);
            mpz_add_ui(product, product, 5);
            mpz_tdiv_qr(quotient, rest, product, b);
            require(mpz_cmp(quotient, a) == 0 && mpz_cmp_ui(rest, 5) == 0, "division");
            mpz_mul(product, a, a);
            mpz_mul_2exp(product, product, 77);
            mpz_tdiv_q_2exp(product, product, 13);
            mpz_sub(product, product, b);
            mpz_addmul_ui(product, a, 12345);
            mpz_tdiv_q_ui(quotient, product, 1000003);
            mpz_xor(rest, a, b);
        }
        for (const int limbs : {1, 2, 6}) {
            choose(limbs + round);
            mpz_gcd(rest, a, b);
            mpz_powm_ui(rest, a, 65537, b);
        }
        choose(4 + round);
        mpz_set_ui(quotient, 0xfedcba987);
        mpz_powm(rest, a, quotient, b);
        mpz_sqrt(rest, a);
        std::array<char, 4096> digits;
        mpz_get_str(digits.data(), 10, a);
    });
}
