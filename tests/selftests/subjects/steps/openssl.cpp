// SPDX-License-Identifier: GPL-2.0-or-later
// OpenSSL's hashes and ciphers, and the modular power of an RSA verification.
#include <openssl/bn.h>
#include <openssl/evp.h>

#include "workload.hpp"

int main() {
    const auto input = noise(1 << 16);
    std::vector<std::uint8_t> output(input.size());
    const std::uint8_t* in = input.data();
    std::uint8_t* out = output.data();
    std::vector<EVP_MD*> hashes;
    for (const char* name : {"MD5", "SHA1", "SHA256", "SHA512", "SHA3-256"}) {
        hashes.push_back(EVP_MD_fetch(nullptr, name, nullptr));
    }
    std::vector<EVP_CIPHER*> ciphers;
    for (const char* name : {"AES-128-CBC", "AES-256-CTR", "AES-128-GCM", "ChaCha20-Poly1305"}) {
        ciphers.push_back(EVP_CIPHER_fetch(nullptr, name, nullptr));
    }
    EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
    BN_CTX* scratch = BN_CTX_new();
    BIGNUM* base = BN_bin2bn(in, 120, nullptr);
    BIGNUM* modulus = BN_bin2bn(in + 128, 128, nullptr);
    BIGNUM* exponent = BN_new();
    BIGNUM* power = BN_new();
    BN_set_bit(modulus, 0);
    BN_set_word(exponent, 65537);

    run_between_markers([&](int round) {
        const int size = 512 + 48 * round;
        for (const EVP_MD* hash : hashes) {
            require(EVP_Digest(in, size, out, nullptr, hash, nullptr) == 1, "hash");
        }
        for (const EVP_CIPHER* cipher : ciphers) {
            int written = 0;
            require(EVP_EncryptInit_ex(context, cipher, nullptr, in, in) == 1 &&
                        EVP_EncryptUpdate(context, out, &written, in, size) == 1 &&
                        EVP_EncryptFinal_ex(context, out + written, &written) == 1,
                    "cipher");
        }
        require(BN_mod_exp(power, base, exponent, modulus, scratch) == 1, "BN_mod_exp");
    });
}
