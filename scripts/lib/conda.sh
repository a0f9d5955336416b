# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# conda_program DIRECTORY PACKAGE PROGRAM: puts a conda-forge package in the cache and prints
# the path of one of its programs. Exits 4 (skip) if that needs micromamba and there is none.
conda_program()
(
	prefix=$CACHE/$1

	mkdir -p "$CACHE"
	exec 9>"$prefix.lock"
	flock 9
	if [ ! -x "$prefix/$3" ]; then
		if ! command -v micromamba >/dev/null; then
			echo "$2 comes from conda-forge, and micromamba is not installed" >&2
			exit 4
		fi
		say "Downloading $2 from conda-forge into $prefix"
		rm -rf "$prefix"
		micromamba create -y -q -p "$prefix" -c conda-forge "$2" >&2 || exit
	fi
	echo "$prefix/$3"
)
