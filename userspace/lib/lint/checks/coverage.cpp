// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the code that no row covers, and names it from symbols and .eh_frame.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/human.hpp"
#include "lint/checks/checks.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule uncovered_function{
    "uncovered-function",
    Group::coverage,
    Severity::warning,
    "a function has no SFrame rows",
    "The kernel falls back on the frame pointer there. The function's object was "
    "built without `-Wa,--gsframe` or by another binutils generation, or the "
    "assembler skipped it. Before 2.46 it skips functions that realign the stack or "
    "push call arguments in C++.",
    "Build every object and static library with `-Wa,--gsframe`, using binutils 2.46 "
    "or later. Give hand-written assembly `.cfi` directives."};

constexpr LintRule uncovered_startup{
    "uncovered-startup",
    Group::coverage,
    Severity::note,
    "the toolchain's start-up code has no SFrame rows",
    "`_start` and its helpers come from object files that ship with the C library and "
    "the compiler. They do not count towards coverage.",
    "None is needed."};

constexpr LintRule uncovered_plt{
    "uncovered-plt",
    Group::coverage,
    Severity::note,
    "linker-made PLT stubs have no SFrame rows",
    "Some linkers describe no stubs, or only some kinds. Stubs do not count towards "
    "coverage.",
    "None is needed."};

constexpr LintRule low_coverage{
    "low-coverage",
    Group::coverage,
    Severity::error,
    "less code is covered than `--min-coverage` asks for",
    "Coverage is the share of function bytes that have a row. Waiving a function's "
    "finding does not raise it.",
    "Fix the functions that `uncovered-function` names."};

// From the C library's crt*.o and the compiler's crtbegin.o.
constexpr std::array<std::string_view, 13> startup_functions{"_start",
                                                             "_init",
                                                             "_fini",
                                                             "_dl_relocate_static_pie",
                                                             "__libc_csu_init",
                                                             "__libc_csu_fini",
                                                             "deregister_tm_clones",
                                                             "register_tm_clones",
                                                             "__do_global_dtors_aux",
                                                             "frame_dummy",
                                                             "call_weak_fn",
                                                             "__do_init",
                                                             "__do_fini"};

// In a stripped file, crtbegin.o is a nameless run of about 200 bytes.
constexpr std::uint64_t min_nameless_code = 256;
// And _dl_relocate_static_pie is a lone return, perhaps after endbr64, that follows _start.
constexpr std::uint64_t max_startup_helper = 5;

// The covered ranges of a function are its whole range, unless it starts with no row.
bool is_wholly_covered(const Function& function) {
    sframe_function descriptor = function.descriptor;
    sframe_row row;
    sframe_refusal refusal;
    return descriptor.num_rows != 0 &&
           sframe_read_row(function.section, &descriptor, &row, &refusal) && row.start == 0;
}

class CoverageCheck {
public:
    CoverageCheck(Binary& binary, Findings& findings)
        : binary_(binary), findings_(findings), fdes_(binary.eh_frame().fdes()) {}

    Coverage run(const Functions& functions) {
        auto function = functions.begin();
        for (const Code& code : binary_.code()) {
            code_ = &code;
            position_ = code.start;
            for (; function != functions.end() && function->descriptor.start < code.end;
                 ++function) {
                add_function(*function);
            }
            add_gap({position_, code.end});
        }
        report_names(uncovered_startup, "start-up code", startup_);
        report_names(uncovered_plt, "PLT stubs", stubs_);
        return coverage_;
    }

private:
    void add_function(const Function& function) {
        const bool counts = !binary_.is_plt(function.range());
        if (is_wholly_covered(function)) {
            add_covered(function.range(), counts);
            return;
        }
        function.read_rules(rules_);
        for (const Span span : rules_) {
            add_covered(span, counts);
        }
    }

    void add_covered(Range range, bool counts) {
        add_gap({position_, range.start});
        position_ = range.end;
        if (counts) {
            coverage_.covered_bytes += range.size();
            coverage_.code_bytes += range.size();
        }
    }

    void add_gap(Range gap) {
        if (gap.size() == 0 || binary_.arch().is_padding(binary_.code_bytes(gap))) {
            return;
        }
        if (code_->is_plt()) {
            remember(stubs_, std::string(code_->name));
        } else if (code_->name == ".init" || code_->name == ".fini") {
            remember(startup_, std::string(code_->name));
        } else {
            while (gap.size() != 0) {
                gap.start = add_first_piece(gap);
            }
        }
    }

    // Splits one function, or one nameless run, off the front of a gap. Returns its end.
    std::uint64_t add_first_piece(Range gap) {
        const std::vector<Symbol>& symbols = binary_.symbols().symbols();
        const auto next_symbol = std::ranges::upper_bound(symbols, gap.start, {}, &Symbol::address);
        const auto next_fde = std::ranges::upper_bound(fdes_, gap.start, {}, &cfi::Fde::start);
        const Symbol* symbol = binary_.symbols().find(gap.start);
        const bool in_fde = next_fde != fdes_.begin() && std::prev(next_fde)->end() > gap.start;

        std::uint64_t size = gap.size();
        if (next_symbol != symbols.end()) {
            size = std::min(size, next_symbol->address - gap.start);
        }
        if (symbol && symbol->size != 0) {
            size = std::min(size, symbol->size - (gap.start - symbol->address));
        } else if (in_fde) {
            size = std::min(size, std::prev(next_fde)->end() - gap.start);
        } else if (next_fde != fdes_.end()) {
            size = std::min(size, next_fde->start - gap.start);
        }

        const Range piece{gap.start, gap.start + size};
        if (symbol || in_fde) {
            add_uncovered(piece, symbol, symbol ? symbol->address : std::prev(next_fde)->start);
        } else if (is_nameless_code(piece)) {
            add_uncovered(piece, nullptr, piece.start);
        }
        return piece.end;
    }

    // A segment can hold data too, so this needs a section. Long padding may begin with a jump.
    bool is_nameless_code(Range piece) const {
        constexpr std::size_t jump_length = 5;
        return !code_->name.empty() && piece.size() >= min_nameless_code &&
               !binary_.arch().is_padding(binary_.code_bytes(piece).subspan(jump_length));
    }

    bool is_startup(Range piece, const Symbol* symbol) const {
        if (symbol) {
            return std::ranges::find(startup_functions, symbol->name) != startup_functions.end();
        }
        return is_entry(piece) || (follows_entry_ && piece.size() <= max_startup_helper);
    }

    bool is_entry(Range piece) const {
        const ElfFile& elf = binary_.elf();
        return piece.start == elf.entry() && (elf.type() == ET_EXEC || elf.find_segment(PT_INTERP));
    }

    void add_uncovered(Range piece, const Symbol* symbol, std::uint64_t function) {
        if (is_startup(piece, symbol)) {
            remember(startup_, binary_.locate(piece.start, function).symbol);
        } else if (binary_.is_plt(piece)) {
            remember(stubs_, binary_.locate(piece.start, function).symbol);
        } else {
            coverage_.code_bytes += piece.size();
            ++coverage_.uncovered_functions;
            const std::string message =
                fmt::format("no SFrame rows for {} of code", counted(piece.size(), "byte"));
            findings_.add_at(uncovered_function, message, binary_, piece.start, function).bytes =
                piece.size();
        }
        follows_entry_ = is_entry(piece);
    }

    static void remember(std::vector<std::string>& names, std::string name) {
        if (names.empty() || names.back() != name) {
            names.push_back(std::move(name));
        }
    }

    void report_names(const LintRule& rule, std::string_view what,
                      std::vector<std::string>& names) {
        constexpr std::size_t max_names = 3;
        if (names.empty()) {
            return;
        }
        std::string more;
        if (names.size() > max_names) {
            more = fmt::format(" and {} more", names.size() - max_names);
            names.resize(max_names);
        }
        findings_.add(
            rule, fmt::format("no SFrame rows for {}: {}{}", what, fmt::join(names, ", "), more));
    }

    Binary& binary_;
    Findings& findings_;
    const std::vector<cfi::Fde>& fdes_;
    RuleMap rules_;
    const Code* code_ = nullptr;
    std::uint64_t position_ = 0;
    bool follows_entry_ = false;
    Coverage coverage_;
    std::vector<std::string> startup_;
    std::vector<std::string> stubs_;
};

}  // namespace

LintRules coverage_rules() {
    return {&uncovered_function, &uncovered_startup, &uncovered_plt, &low_coverage};
}

void check_min_coverage(const Coverage& coverage, double minimum, Findings& findings) {
    if (coverage.percent() < minimum) {
        findings.add(low_coverage, fmt::format("{}% of the code is covered; the minimum is {}%",
                                               coverage.percent(), minimum));
    }
}

Coverage check_coverage(Binary& binary, const Functions& functions, Findings& findings) {
    return CoverageCheck(binary, findings).run(functions);
}

}  // namespace sframe::lint
