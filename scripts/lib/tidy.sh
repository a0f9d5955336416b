# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Runs clang-tidy on the files whose inputs have changed since they last passed.
# shellcheck source=scripts/lib/cmake.sh
. "$ROOT/scripts/lib/cmake.sh"
# shellcheck source=scripts/lib/conda.sh
. "$ROOT/scripts/lib/conda.sh"

# Most of clang-tidy's time would go to the same headers, so a target's first file includes the rest.
# It finds unused using-declarations only in a main file, so a file that has any stays alone.
# A file that is built in several ways needs looking at once. Compiler warnings are the build's job.
tidy_commands()
{
	jq --arg alone "$(grep -rlE --include='*.cpp' '^\s*using [[:alnum:]_]*::' "$ROOT"/{userspace,tests})" '
		unique_by(.file) | map(select(.file | endswith(".cpp"))) |
		group_by(if .file | IN($alone | splits("\n")) then .file
			else .directory + (.command | capture(" -o (?<target>[^ ]*CMakeFiles/[^/]+)").target) end) |
		map(.[0] + {command: (.[0].command + (.[1:] | map(" -include " + (.file | @sh)) | join("")))} |
			.command |= gsub(" -(Wa,--gsframe|Werror)"; ""))' \
		"$BUILD/tidy/compile_commands.json"
}

# tidy_file COMMAND FILE, run in $ROOT. A pass leaves the checksums of all that the compiler read.
# Their paths are relative, so that another checkout can use them.
tidy_file()
{
	local sums work inputs

	sums=$CACHE/tidy/$({ echo "${1//"$ROOT"/}" && "$TIDY" --version && cat .clang-tidy; } |
		sha256sum | cut -c 1-32)
	! sha256sum --check --status "$sums" 2>/dev/null || return 0

	work=$(mktemp -d -p "$BUILD/tidy/units")
	touch "$work/start"
	"$TIDY" --quiet -p "$BUILD/tidy/units" --extra-arg="-resource-dir=$(clang -print-resource-dir)" \
		--extra-arg="-Wp,-MD,$work/inputs" "$2" || return
	# Without -r, read takes a rule of make's as it is meant: its lines joined, and spaces escaped.
	# shellcheck disable=SC2162
	read -a inputs <"$work/inputs"
	inputs=("${inputs[@]:1}")
	# What was edited meanwhile may not be what passed.
	[ -z "$(find "${inputs[@]}" -newer "$work/start")" ] || return 0
	sha256sum "${inputs[@]#"$ROOT"/}" >"$sums.$$"
	mv "$sums.$$" "$sums"
}

lint_tidy()
{
	# Debian's clang-tidy also checks all of each system header, which takes several times as long.
	TIDY=$(conda_program clang-tools-22 clang-tools=22 bin/clang-tidy)
	# This tree is never built. It gives each file's own command.
	configure_tree "$BUILD/tidy" -DSFRAME_TESTS=ON -DSFRAME_BENCH=ON -DCMAKE_UNITY_BUILD=OFF \
		-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	build_targets "$BUILD/tidy" sframe_profile_skeleton sframe_jit_skeleton
	rm -rf "$BUILD/tidy/units"
	mkdir -p "$BUILD/tidy/units" "$CACHE/tidy"
	tidy_commands >"$BUILD/tidy/units/compile_commands.json"
	export TIDY
	export -f tidy_file
	jq -r '.[] | .command, .file' "$BUILD/tidy/units/compile_commands.json" |
		xargs -d '\n' -n 2 -P "$(nproc)" bash -euo pipefail -c 'tidy_file "$@"' tidy
}
