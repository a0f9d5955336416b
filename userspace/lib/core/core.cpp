// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/core.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>

#include "base/huge_pages.hpp"

namespace sframe {
namespace {

// A sum of the words, each times a secret factor. Whatever two rules a file has, their hashes are
// unlikely to be equal.
u64 hash_rule(sframe_env* /*unused*/, const void* data, std::size_t size) {
    using Words = std::array<std::uint32_t, sizeof(sframe_rule) / sizeof(std::uint32_t)>;
    static_assert(sizeof(Words) == sizeof(sframe_rule));
    static const auto factors = [] {
        std::array<std::uint64_t, std::tuple_size_v<Words>> secret{};
        std::ranges::generate(secret, std::mt19937_64(std::random_device{}()));
        return secret;
    }();
    Words words{};
    std::memcpy(words.data(), data, std::min(size, sizeof(words)));
    return std::inner_product(words.begin(), words.end(), factors.begin(), u64{0}) >> 32;
}

struct HeapEnv : sframe_env {
    HeapEnv(Verdict& result, std::uint64_t limit) : sframe_env{}, verdict(&result) {
        alloc = [](sframe_env*, std::size_t size, sframe_error*) {
            void* memory = std::malloc(size);
            prefer_huge_pages(memory, memory ? size : 0);
            return memory;
        };
        free = [](sframe_env*, void* memory) { std::free(memory); };
        bad_function = [](sframe_env* env, const sframe_function* fn,
                          const sframe_refusal* refusal) {
            static_cast<HeapEnv*>(env)->verdict->bad_functions.push_back({*fn, *refusal});
        };
        max_bytes = limit;
        hash = hash_rule;
    }

    Verdict* verdict;
};

struct MemoryReader : sframe_reader {
    explicit MemoryReader(Bytes file) : sframe_reader{}, bytes(file) {
        read = [](sframe_reader* reader, u64 offset, void* buffer, std::size_t length) {
            const Bytes part = static_cast<MemoryReader*>(reader)->bytes.subspan(offset, length);
            std::copy(part.begin(), part.end(), static_cast<std::uint8_t*>(buffer));
            return true;
        };
        size = file.size();
    }

    Bytes bytes;
};

}  // namespace

bool read_layout(Bytes file, std::uint32_t abi, sframe_layout& layout, sframe_refusal& refusal) {
    MemoryReader reader(file);
    return sframe_read_layout(&reader, abi, &layout, &refusal);
}

Verdict load_table(Bytes file, std::uint32_t abi, std::uint64_t max_bytes) {
    Verdict verdict;
    sframe_layout layout{};
    if (read_layout(file, abi, layout, verdict.refusal)) {
        HeapEnv env(verdict, max_bytes);
        MemoryReader reader(file);
        verdict.table.reset(sframe_load(&env, &reader, &layout, &verdict.refusal));
    }
    return verdict;
}

Verdict compile_table(const sframe_section& section, const sframe_code& code,
                      std::uint64_t max_bytes) {
    Verdict verdict;
    HeapEnv env(verdict, max_bytes);
    verdict.table.reset(sframe_compile(&env, &section, &code, &verdict.refusal));
    return verdict;
}

}  // namespace sframe
