#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Damaged and oversized packages, under a cap on memory and on CPU time.
set -euo pipefail
# shellcheck source=tests/lint/packages-common.sh
. "$(dirname "$0")/packages-common.sh"
need dpkg-deb zip zstd cpio

capped()
{
	(ulimit -v 600000 -t 30 && lint "$@" --jobs 1)
}

# refused PACKAGE CAUSE
refused()
{
	capped 2 "$1" bin/v3-clean
	has err "sframe-lint: $1: "
	has err "$2"
	has out 'bin/v3-clean: SFrame V3'
}

test_cut_short()
{
	local package size percent

	make_tree
	make_deb tree app.deb
	tar -cf app.tar tree
	tar -czf app.tar.gz tree
	tar -cJf app.tar.xz tree
	zip -qr app.whl tree
	for package in app.{deb,tar,tar.gz,tar.xz,whl}; do
		size=$(stat -c %s "$package")
		for percent in 1 10 50 75; do
			head -c $((size * percent / 100)) "$package" >"cut-$package"
			refused "cut-$package" 'is cut short'
		done
	done
	head -c 1024 app.tar >between-members.tar
	refused between-members.tar 'end mark'
	cp app.deb no-data.deb
	ar d no-data.deb data.tar.xz
	refused no-data.deb 'it lacks data.tar'
}

test_nested_too_deep()
{
	local depth

	tar -cf 1.tar bin/v3-clean
	for depth in 2 3 4 5; do
		tar -cf $depth.tar $((depth - 1)).tar
	done
	capped 0 4.tar
	refused 5.tar 'nested more than the limit of 4'
	gzip <1.tar | gzip | gzip >layers.tar.gz
	refused layers.tar.gz 'compressed more than twice'
}

# repeated FILE DOUBLINGS: zstd frames can be joined, so the huge file is never made.
repeated()
{
	zstd -qc "$1" >frames
	for ((count = 0; count < $2; count++)); do
		cat frames frames >twice
		mv twice frames
	done
	cat frames
}

test_too_large()
{
	cp bin/v3-clean huge
	truncate -s 7G huge
	{ tar -c huge || true; } | head -c 4096 | zstd -q >header
	head -c 16M /dev/zero >zeros
	{ cat header && repeated zeros 9; } >bomb.tar.zst
	refused bomb.tar.zst 'unpacks to more than the limit of 1.'

	{ echo bin | cpio -o --quiet -H newc || true; } | head -c 116 | zstd -q >header
	{ cat header && repeated zeros 12; } >padding.rpm
	refused padding.rpm 'unpacks to more than the limit'
}

test_too_many_members()
{
	touch empty
	tar -cf - empty >one.tar
	for _ in {1..1024}; do
		head -c 512 one.tar
	done >headers
	repeated headers 12 >many.tar.zst
	refused many.tar.zst 'more than the limit of 1000000 members'
}

test_memory_follows_the_largest_member()
{
	local number

	mkdir tree
	for number in {1..16}; do
		cp bin/v3-clean "tree/$number"
		truncate -s 50M "tree/$number"
	done
	tar -cSf large.tar tree
	capped 0 large.tar
	has out '16 files checked'
}

run_tests
