#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Unwind data that the instructions contradict.  Usage: instructions.sh SFRAME_LINT
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

# names ARGUMENT...: leaves the JSON in out, and prints the functions that the rule names.
names()
{
	lint 0 --select contradicts-code --format json "$@"
	jq -r '[.files[].findings[].symbol] | join(" ")' out
}

expect()
{
	local found

	found=$(names "${@:2}")
	[ "$found" = "$1" ] || fail "${*:2}: wanted '$1', got '$found'"
}

wrong='landing_pad_after_late_cfi pushes_under_one_rule second_exit_forgets_the_frame epilogue_with_no_cfi'
gcc -DRIGHT -shared -nostdlib "$ROOT/tests/unit/rules/idioms-x86_64.S" -o right.so
gcc -DBARE -c "$ROOT/tests/unit/rules/idioms-x86_64.S" -o wrong.o
gcc -shared -nostdlib wrong.o -o wrong.so
expect '' right.so
expect "$wrong" wrong.o
expect "$wrong" wrong.so
holds '.files[0].findings[1] | [.severity, .offset, .found, .expected] ==
	["warning", 3, "CFA=rsp+8 FP=same", "CFA=rsp+16 FP=[CFA-16]"]'

# The first has a directive one instruction late. The others are right: a new thread leaves its parent's
# frame, and a cold part that never ends runs into the function after it.
as --gsframe -o subtle.o <<'END'
	.irp name, late, clones, dispatches, cold, last
	.type \name, @function
	.endr
late:	.cfi_startproc
	push %rbx; inc %eax; .cfi_def_cfa_offset 16
	pop %rbx; .cfi_def_cfa_offset 8
	ret; .cfi_endproc; .size late, . - late
clones:	.cfi_startproc
	push %rbx; .cfi_def_cfa_offset 16
	syscall; test %rax, %rax; jnz 1f
	xor %ebp, %ebp; pop %rax; pop %rdi; call *%rax; hlt
1:	pop %rbx; .cfi_def_cfa_offset 8
	ret; .cfi_endproc
dispatches: .cfi_startproc; jmp *%rdi; .cfi_endproc
cold:	.cfi_startproc; .cfi_def_cfa_offset 32; inc %eax; .cfi_endproc
last:	.cfi_startproc; ret; .cfi_endproc
END
expect late subtle.o
holds '.files[0].findings[0].message | startswith("SFrame has")'
expect '' --no-check-code subtle.o
echo 'check-code = false' >config.toml
expect '' --config config.toml subtle.o
expect late --config config.toml --check-code subtle.o
lint 2 --check-code --no-check-code subtle.o
echo 'check-code = "yes"' >config.toml
lint 2 --config config.toml subtle.o

# Inline assembly leaves SP where no rule can find the old one.
gcc -O2 -c -x c -o lost.o - <<'END'
void *old;
void lost(void) { __asm__ volatile("mov %%rsp, %0; and $-64, %%rsp; nop; mov %0, %%rsp" : "+m"(old)); }
END
expect lost lost.o
holds '.files[0].findings[0] | .expected == "no rule" and .bytes == 8'

# In Debian 12's libc, two functions push and two switch stacks, with no directive.
expect 'swapcontext __mpn_addmul_1 __mpn_submul_1 __start_context' "$(gcc -print-file-name=libc.a)"
