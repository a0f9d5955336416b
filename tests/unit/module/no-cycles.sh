#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Fails, and names them, if files of the module depend on each other by includes
# or by symbols, directly or through others. x.c and x.h count as one. It also fails
# if a folder uses one that is above it: control uses mm, which uses files, which uses core.
#
#   no-cycles.sh MODULE_DIRECTORY
set -euo pipefail
cd "$1"
mapfile -t files < <(find . -name '*.[ch]' -printf '%P\n')

# Each prints pairs: a file, and one that it needs. The build makes kernel_features.h.
includes()
{
	local file header

	for file in "${files[@]}"; do
		while read -r header; do
			[ ! -e "$(dirname "$file")/$header" ] || header=$(dirname "$file")/$header
			header=$(realpath -es --relative-to=. "$header")
			echo "${file%.?} ${header%.?}"
		done < <(sed -n '/kernel_features\.h/d; s/^#include "\(.*\)"/\1/p' "$file")
	done
}

# Kernel style starts a definition in the first column, and indents or stars all else.
symbols()
{
	awk '
		FNR == 1 { unit = substr(FILENAME, 1, length(FILENAME) - 2) }
		/^[ \t]*(\/\*| \*)/ { next }
		{
			line = $0
			sub(/\/\*.*/, "", line)
			gsub(/(struct|enum) [a-z0-9_]+/, "type", line)
			defines = FILENAME ~ /\.c$/ && line ~ /^[a-z]/ && line !~ /^(static|extern)/
			while (match(line, /(sfu|sframe)_[a-z0-9_]+/)) {
				name = substr(line, RSTART, RLENGTH)
				line = substr(line, RSTART + RLENGTH)
				if (defines)
					home[name] = unit
				else if (FILENAME ~ /\.c$/ || $0 !~ /^[a-z]/)
					uses[unit, name]
				defines = 0
			}
		}
		END {
			for (use in uses) {
				split(use, part, SUBSEP)
				if (part[2] in home)
					print part[1], home[part[2]]
			}
		}' "${files[@]}"
}

shopt -s inherit_errexit
by_include=$(includes)
by_symbol=$(symbols)
[ -n "$by_include" ] && [ -n "$by_symbol" ] || exit 1
printf '%s\n' "$by_include" "$by_symbol" | sort -u | tsort >/dev/null
printf '%s\n' "$by_include" "$by_symbol" | awk '
	function level(unit) {
		sub(/\/.*/, "", unit)
		return index(" core files mm control ", " " unit " ")
	}
	level($1) && level($2) > level($1) { print $1, "uses", $2; failed = 1 }
	END { exit failed }'
