// SPDX-License-Identifier: GPL-2.0-or-later
// A coroutine of the kind that the argument names runs body, which calls inner.
#include <ucontext.h>

#include <cstdlib>
#include <ctime>
#include <string_view>

#ifdef WITH_BOOST
#include <boost/context/detail/fcontext.hpp>
#endif

#include "opaque.hpp"

namespace {

volatile long sink;
alignas(16) char stack[1 << 16];

}  // namespace

extern "C" {

[[OPAQUE]] void inner() {
    for (long i = 0; i < 1000000; i++) {
        sink = i;
    }
}

[[OPAQUE]] void body() {
    while (std::clock() < CLOCKS_PER_SEC / 2) {
        inner();
    }
    std::exit(0);
}
}

int main(int argc, char** argv) {
    const std::string_view kind = argc > 1 ? argv[1] : "";
    if (kind == "makecontext") {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = {stack, 0, sizeof(stack)};
        context.uc_link = nullptr;
        makecontext(&context, body, 0);
        setcontext(&context);
    }
#ifdef WITH_BOOST
    namespace context = boost::context::detail;
    if (kind == "boost") {
        auto* start = reinterpret_cast<void (*)(context::transfer_t)>(body);
        context::jump_fcontext(context::make_fcontext(std::end(stack), sizeof(stack), start),
                               nullptr);
    }
    return 0;
#else
    return 1;
#endif
}
