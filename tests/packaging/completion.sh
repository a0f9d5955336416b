#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Bash completion offers what the tools in the given build directory accept.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/packaging/expect.sh
. "$ROOT/tests/packaging/expect.sh"
# shellcheck source=scripts/packaging/completion/sframe-lint
. "$ROOT/scripts/packaging/completion/sframe-lint"
# shellcheck source=scripts/packaging/completion/sframectl
. "$ROOT/scripts/packaging/completion/sframectl"
PATH=$1/bin:$PATH

# offers WORD...: the sorted completions of the last word.
offers()
{
	local handler

	handler=$(complete -p "$1" | awk '{ print $(NF - 1) }')
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
	"$handler" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	printf '%s\n' "${COMPREPLY[@]}" | sort | xargs
}

expect_options_of_help()
{
	local options

	options=$("$@" --help | sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p' | sort | xargs)
	[ -n "$options" ] || fail "$* --help lists no options"
	expect "options of $*" "$(offers "$@" -)" "$options"
}

expect_options_of_help sframe-lint
expect_options_of_help sframectl
subcommands=$(sframectl --help | sed -nE '/^Subcommands:/,$s/^  ([a-z]+).*/\1/p' | sort | xargs)
expect subcommands "$(offers sframectl '')" "$subcommands"
for subcommand in $subcommands; do
	expect_options_of_help sframectl "$subcommand"
done

for option in --format --fail-on --color; do
	values=$(sframe-lint --help | sed -nE "s/^  $option [A-Z]+ +//p" |
		sed -E 's/ \(default\)|,| or\b//g' | xargs -n 1 | sort | xargs)
	expect "values of $option" "$(offers sframe-lint "$option" '')" "$values"
done
expect "a value after =" "$(offers sframe-lint --format = sa)" sarif
expect "a rule" "$(offers sframe-lint --explain no-sfr)" no-sframe
expect "a rule in a list" "$(offers sframe-lint --ignore only-plt,no-sfr)" only-plt,no-sframe
expect "a path" "$(offers sframe-lint --quiet '')" ''
expect "a report format" "$(offers sframectl profile --format '')" 'flat folded pprof svg tree'
expect "a user" "$(offers sframectl profile --user roo)" root
expect "a command" "$(offers sframectl profile -- sframe-li | xargs -n 1 | uniq)" sframe-lint
expect "the command's own options" "$(offers sframectl profile -- ls --)" ''
[[ " $(offers sframectl profile -p '') " == *" $$ "* ]] || fail "-p does not offer this process"
