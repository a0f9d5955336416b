// SPDX-License-Identifier: GPL-2.0-or-later
// Writes x86-64 assembly for a program of functions with random frames. Each piece of a function
// keeps its stack in balance, but its CFI can be right, late, off by a word, or left out.
//
//   write_random SEED
#include <array>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <fmt/core.h>

namespace {

constexpr int levels = 4;
constexpr int functions_in_a_level = 40;
constexpr int max_nesting = 3;
constexpr std::array saved_registers{"%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"};

enum class Cfi { right, late, off_by_a_word, silent };

// The CFA as the directives so far have it.
struct Belief {
    std::string base = "%rsp";
    int offset = 8;
};

class Writer {
public:
    explicit Writer(unsigned seed) : random_(seed) {}

    void write_program() {
        line(
            ".section .note.GNU-stack, \"\", @progbits; .bss; turn: .quad 0; old_sp: .zero 8 * "
            "4096");
        for (level_ = 0; level_ < levels; level_++) {
            for (int index = 0; index < functions_in_a_level; index++) {
                write_function(index);
            }
        }
        line(
            ".text; .globl main; main: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; call "
            "getppid");
        for (int call = 0; call < 2 * functions_in_a_level; call++) {
            line(fmt::format("call f0_{}", call % functions_in_a_level));
        }
        line("call getppid; xor %eax, %eax; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc");
    }

private:
    int below(int limit) { return static_cast<int>(random_() % limit); }
    static void line(const std::string& text) { std::puts(text.c_str()); }
    std::string new_label() { return fmt::format(".L{}", labels_++); }
    std::string callee() { return fmt::format("f{}_{}", level_ + 1, below(functions_in_a_level)); }

    void write_function(int index) {
        has_cfi_ = below(6) != 0;
        is_silent_ = below(8) == 0;
        belief_ = {};
        busy_ = 0;
        undo_.clear();
        line(fmt::format(".text; .p2align 4; f{}_{}:", level_, index));
        directive(".cfi_startproc");
        block(0);
        leave();
        directive(".cfi_endproc");
    }

    void directive(const std::string& text) const {
        if (has_cfi_) {
            line(text);
        }
    }

    void say_belief() const {
        directive(fmt::format(".cfi_def_cfa {}, {}", belief_.base, belief_.offset));
    }
    void leave() { line(level_ + 1 < levels && below(4) == 0 ? "jmp " + callee() : "ret"); }
    // The zero flag changes from one test to the next.
    void test() { line(fmt::format("incq turn(%rip); testb ${}, turn(%rip)", 1 << below(3))); }

    void block(int nesting) {
        for (int left = 1 + below(2); left > 0; left--) {
            statement(nesting);
        }
    }

    void statement(int nesting) {
        const int choice = below(nesting < max_nesting ? 14 : 3);
        if (choice < 2) {
            line(level_ + 1 == levels ? "inc %eax"
                 : choice == 0        ? "call " + callee()
                                      : fmt::format("lea {}(%rip), %rax; call *%rax", callee()));
        } else if (choice == 2) {
            early_exit();
        } else if (choice == 3) {
            const std::string end = new_label();
            test();
            line("jz " + end);
            block(nesting + 1);
            line(end + ":");
        } else if (choice == 4) {
            dispatch(nesting);
        } else {
            frame(nesting, choice);
        }
    }

    void dispatch(int nesting) {
        const std::array labels{new_label(), new_label(), new_label()};
        test();
        line(fmt::format("lea {}(%rip), %rax; lea {}(%rip), %rdx; cmovz %rdx, %rax; jmp *%rax",
                         labels[0], labels[1]));
        line(labels[0] + ":");
        block(nesting + 1);
        line(fmt::format("jmp {}; {}:", labels[2], labels[1]));
        block(nesting + 1);
        line(labels[2] + ":");
    }

    // Hand-written CFI often forgets to take up the frame again after it.
    void early_exit() {
        const std::string end = new_label();
        const Belief before = belief_;
        test();
        line("jnz " + end);
        for (auto undo = undo_.rbegin(); undo != undo_.rend(); ++undo) {
            (*undo)();
        }
        leave();
        line(end + ":");
        belief_ = before;
        if (below(4) != 0) {
            say_belief();
        }
    }

    void step(const std::string& code, const Belief& after, Cfi cfi) {
        line(cfi == Cfi::late ? code + "; inc %ecx" : code);
        if (cfi != Cfi::silent) {
            belief_ = after;
            say_belief();
        }
    }

    // Writes `enter` now, and has `exit` written on each way out.
    void open(const std::string& enter, const std::string& exit, Belief inside, Cfi cfi) {
        undo_.emplace_back([this, exit, cfi, before = belief_] { step(exit, before, cfi); });
        inside.offset += cfi == Cfi::off_by_a_word && inside.base == "%rsp" ? 8 : 0;
        step(enter, inside, cfi);
    }

    Belief lowered(int bytes) const {
        return {belief_.base, belief_.offset + (belief_.base == "%rsp" ? bytes : 0)};
    }

    void frame(int nesting, int choice) {
        const Cfi cfi = is_silent_      ? Cfi::silent
                        : below(2) == 0 ? Cfi::right
                                        : static_cast<Cfi>(below(4));
        const std::size_t open_before = undo_.size();
        const unsigned busy_before = busy_;
        const int number = below(saved_registers.size());
        const std::string reg = saved_registers.at(number);
        const int bytes = 8 * (1 + below(12));
        if (choice < 7 || (busy_ >> number & 1) != 0) {
            open(fmt::format("sub ${}, %rsp", bytes), fmt::format("add ${}, %rsp", bytes),
                 lowered(bytes), cfi);
        } else if (choice == 7 && below(4) == 0) {
            const std::string slot = fmt::format("old_sp + {}(%rip)", 8 * labels_++);
            open(fmt::format("mov %rsp, {}; and $-64, %rsp", slot),
                 fmt::format("mov {}, %rsp", slot), belief_, Cfi::silent);
        } else if (choice == 7) {
            open("mov %rsp, %rax; and $-32, %rsp; push %rax", "pop %rsp", belief_, Cfi::silent);
        } else {
            open("push " + reg, "pop " + reg, lowered(8), cfi);
            busy_ |= 1U << number;
            use_register(reg, choice, cfi);
        }
        block(nesting + 1);
        for (; undo_.size() > open_before; undo_.pop_back()) {
            undo_.back()();
        }
        busy_ = busy_before;
    }

    void use_register(const std::string& reg, int choice, Cfi cfi) {
        if (choice < 11) {
            line(fmt::format("lea -{}(%rsp), {}", 8 * below(12), reg));
        } else if (choice == 11) {
            open(fmt::format("mov %rsp, {0}; and $56, {0}; sub {0}, %rsp", reg),
                 fmt::format("add {}, %rsp", reg), belief_, Cfi::silent);
        } else {
            const Belief inside = belief_.base == "%rsp" ? Belief{reg, belief_.offset} : belief_;
            open("mov %rsp, " + reg, fmt::format("mov {}, %rsp", reg), inside, cfi);
            line(choice == 12 ? "and $-64, %rsp" : "mov $3, %ecx; 1: push %rcx; dec %ecx; jnz 1b");
        }
    }

    std::mt19937 random_;
    int level_ = 0;
    int labels_ = 0;

    // About the current function
    bool has_cfi_ = false;
    bool is_silent_ = false;
    Belief belief_;
    unsigned busy_ = 0;  // a bit for each of the saved registers
    std::vector<std::function<void()>> undo_;
};

}  // namespace

int main(int argc, char** argv) {
    Writer(argc > 1 ? std::stoul(argv[1]) : 0).write_program();
}
