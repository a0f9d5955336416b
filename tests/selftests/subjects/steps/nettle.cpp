// SPDX-License-Identifier: GPL-2.0-or-later
// Nettle's hashes and ciphers, and a multiplication on an elliptic curve.
#include <nettle/ecc-curve.h>
#include <nettle/ecc.h>
#include <nettle/nettle-meta.h>
#include <nettle/salsa20.h>

#include <cstddef>

#include "workload.hpp"

int main() {
    const auto input = noise(1 << 16);
    std::vector<std::uint8_t> output(input.size());
    std::vector<std::max_align_t> storage(1024);
    void* context = storage.data();
    const std::uint8_t* in = input.data();
    std::uint8_t* out = output.data();

    ecc_scalar scalar;
    ecc_point point;
    ecc_scalar_init(&scalar, nettle_get_secp_256r1());
    ecc_point_init(&point, nettle_get_secp_256r1());
    mpz_t secret;
    mpz_init(secret);
    mpz_import(secret, 31, 1, 1, 0, 0, in);
    require(ecc_scalar_set(&scalar, secret) != 0, "scalar");

    run_between_markers([&](int round) {
        const std::size_t size = 256 + std::size_t{48} * round;
        for (const nettle_hash* hash :
             {&nettle_md5, &nettle_sha1, &nettle_sha256, &nettle_sha512, &nettle_sha3_256}) {
            hash->init(context);
            hash->update(context, size, in);
            hash->digest(context, hash->digest_size, out);
        }
        for (const nettle_cipher* cipher :
             {&nettle_aes128, &nettle_aes256, &nettle_camellia128, &nettle_serpent256}) {
            cipher->set_encrypt_key(context, in);
            cipher->encrypt(context, size, out, in);
            cipher->set_decrypt_key(context, in);
            cipher->decrypt(context, size, out, out);
            require(output[size - 1] == input[size - 1], cipher->name);
        }
        for (const nettle_aead* aead : {&nettle_gcm_aes128, &nettle_chacha_poly1305}) {
            aead->set_encrypt_key(context, in);
            aead->set_nonce(context, in);
            aead->update(context, 13, in);
            aead->encrypt(context, size, out, in);
            aead->digest(context, aead->digest_size, out);
        }
        salsa20_ctx salsa;
        salsa20_256_set_key(&salsa, in);
        salsa20_set_nonce(&salsa, in);
        salsa20_crypt(&salsa, size, out, in);
        ecc_point_mul_g(&point, &scalar);
    });
}
