// SPDX-License-Identifier: GPL-2.0-or-later
// libgcrypt's hashes and ciphers, and a modular power.
#include <gcrypt.h>

#include <utility>

#include "workload.hpp"

int main() {
    require(gcry_check_version(nullptr) != nullptr, "gcry_check_version");
    gcry_control(GCRYCTL_DISABLE_SECMEM, 0);
    gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0);
    const auto input = noise(1 << 16);
    std::vector<std::uint8_t> output(input.size());
    const std::uint8_t* in = input.data();
    std::uint8_t* out = output.data();
    gcry_mpi_t base = nullptr;
    gcry_mpi_t modulus = nullptr;
    gcry_mpi_scan(&base, GCRYMPI_FMT_USG, in, 60, nullptr);
    gcry_mpi_scan(&modulus, GCRYMPI_FMT_USG, in + 64, 64, nullptr);
    gcry_mpi_t exponent = gcry_mpi_set_ui(nullptr, 65537);
    gcry_mpi_t power = gcry_mpi_new(0);

    run_between_markers([&](int round) {
        const std::size_t size = 512 + std::size_t{48} * round;
        for (const int hash : {GCRY_MD_SHA1, GCRY_MD_SHA256, GCRY_MD_SHA512, GCRY_MD_BLAKE2B_512}) {
            gcry_md_hash_buffer(hash, out, in, size);
        }
        for (const auto& [algorithm, mode] :
             {std::pair{GCRY_CIPHER_AES256, GCRY_CIPHER_MODE_GCM},
              std::pair{GCRY_CIPHER_AES256, GCRY_CIPHER_MODE_CBC},
              std::pair{GCRY_CIPHER_CAMELLIA256, GCRY_CIPHER_MODE_CTR},
              std::pair{GCRY_CIPHER_CHACHA20, GCRY_CIPHER_MODE_POLY1305}}) {
            gcry_cipher_hd_t cipher = nullptr;
            const std::size_t iv_size = algorithm == GCRY_CIPHER_CHACHA20 ? 12 : 16;
            require(gcry_cipher_open(&cipher, algorithm, mode, 0) == 0 &&
                        gcry_cipher_setkey(cipher, in, 32) == 0 &&
                        gcry_cipher_setiv(cipher, in, iv_size) == 0 &&
                        gcry_cipher_encrypt(cipher, out, size, in, size) == 0,
                    "cipher");
            gcry_cipher_close(cipher);
        }
        gcry_mpi_powm(power, base, exponent, modulus);
    });
}
