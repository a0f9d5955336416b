// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the code that no row covers, and names it from symbols and .eh_frame.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/human.hpp"
#include "lint/checks/checks.hpp"
#include "lint/model/toolchain.hpp"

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
    "or later. Give hand-written assembly `.cfi` directives.",
    Fault::incomplete,
    "Build every object and static library with `-Wa,--gsframe`. Give hand-written assembly `.cfi` "
    "directives."};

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
    "Coverage is the share of function bytes that have a row, and 0% if the kernel has no table "
    "for the file. A waiver raises it only with `exclude-from-coverage`. With `--baseline`, the "
    "rule also fires where coverage has been lost.",
    "Fix the functions that `uncovered-function` names.",
    Fault::incomplete};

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

// GNU ld keeps their entries in SFrame only, and other linkers in .eh_frame too. `functions` has
// none of them.
std::set<std::uint64_t> find_empty_functions(Binary& binary, const Tables& tables,
                                             const Functions& functions) {
    std::set<std::uint64_t> starts;
    for (const cfi::Fde& fde : binary.eh_frame().fdes()) {
        if (fde.size == 0) {
            starts.insert(fde.start);
        }
    }
    // `functions` leaves the empty ones out, so equal counts show that the table has none.
    if (tables.list.size() == 1 && tables.list.front().section.num_fdes == functions.size()) {
        return starts;
    }
    for (const Table& table : tables.list) {
        for (std::uint32_t index = 0; index < table.section.num_fdes; ++index) {
            sframe_function function{};
            sframe_refusal refusal{};
            if (sframe_read_function(&table.section, index, &function, &refusal) &&
                function.size == 0) {
                starts.insert(function.start);
            }
        }
    }
    return starts;
}

class CoverageCheck {
public:
    CoverageCheck(Binary& binary, const Tables& tables, const Functions& functions,
                  Findings& findings)
        : binary_(binary),
          findings_(findings),
          fdes_(binary.eh_frame().fdes()),
          empty_functions_(find_empty_functions(binary, tables, functions)) {}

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
        const bool counts = !binary_.is_plt(function.range()) && !is_dead(function.range().start);
        if (function.starts_with_row) {
            add_covered(function.range(), counts);
            return;
        }
        function.read_rules(rules_);
        for (const Span span : rules_) {
            add_covered(span, counts);
        }
    }

    bool is_dead(std::uint64_t address) const {
        return code_->name == bolt_old_code && !binary_.symbols().find(address);
    }

    // A function with no instructions shares its address with whatever comes next.
    const Symbol* symbol_at(std::uint64_t address) const {
        const Symbol* symbol = binary_.symbols().find(address);
        return symbol && symbol->size == 0 && empty_functions_.contains(address) ? nullptr : symbol;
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
        const Symbol* symbol = symbol_at(gap.start);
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
        if (is_dead(piece.start)) {
            return piece.end;
        }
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

    // --fix leaves out a rule that would be wrong, and no build can do better.
    bool is_withdrawn(Range piece) const {
        if (!went_through_fix(binary_.elf())) {
            return false;
        }
        const Binary::Generated& generated = binary_.generated();
        const auto next =
            std::ranges::upper_bound(generated.corrections, piece.start, {}, &Range::start);
        return next != generated.corrections.begin() && std::prev(next)->contains(piece.start) &&
               generated.rules.at(piece.start) == nullptr;
    }

    void add_uncovered(Range piece, const Symbol* symbol, std::uint64_t function) {
        if (is_startup(piece, symbol)) {
            remember(startup_, binary_.locate(piece.start, function).symbol);
        } else if (binary_.is_plt(piece)) {
            remember(stubs_, binary_.locate(piece.start, function).symbol);
        } else if (piece.start != function && is_withdrawn(piece)) {
            coverage_.code_bytes += piece.size();
        } else {
            const auto& is_waived = findings_.options().is_out_of_coverage;
            if (is_waived && is_waived(binary_.locate(piece.start, function))) {
                coverage_.waived_bytes += piece.size();
            } else {
                coverage_.code_bytes += piece.size();
                ++coverage_.uncovered_functions;
            }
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
    const std::set<std::uint64_t> empty_functions_;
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

void check_min_coverage(const Coverage& coverage, Findings& findings) {
    const double minimum = findings.options().min_coverage.value_or(0);
    if (coverage.percent() < minimum) {
        findings.add(low_coverage, fmt::format("{}% of the code is covered; the minimum is {}%",
                                               coverage.percent(), minimum));
    }
}

void check_lost_coverage(FileReport& report, const Coverage& before) {
    const auto uncovered = [](const Coverage& some) {
        return some.code_bytes - some.covered_bytes;
    };
    // To delete covered code lowers the share too, and loses nothing.
    if (const auto& now = report.coverage;
        now && now->percent() < before.percent() && uncovered(*now) > uncovered(before)) {
        Finding& finding = *report.findings.emplace(report.findings.begin());
        finding.rule = &low_coverage;
        finding.message = fmt::format("{}% of the code is covered; the baseline has {}%",
                                      now->percent(), before.percent());
    }
}

Coverage no_coverage(Binary& binary) {
    std::vector<Finding> unused;
    const LintRules rules = coverage_rules();
    const Options silent{{rules.begin(), rules.end()}, {}, {}};
    Findings findings(silent, unused);
    Coverage coverage = check_coverage(binary, {}, {}, findings);
    // Even code of which no function is known is not covered.
    if (coverage.code_bytes == 0) {
        for (const Code& code : binary.code()) {
            coverage.code_bytes += code.size();
        }
    }
    coverage.code_bytes = std::max<std::uint64_t>(coverage.code_bytes, 1);
    return coverage;
}

Coverage check_coverage(Binary& binary, const Tables& tables, const Functions& functions,
                        Findings& findings) {
    return CoverageCheck(binary, tables, functions, findings).run(functions);
}

}  // namespace sframe::lint
