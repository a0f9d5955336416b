#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs under systemd in a guest that has the packages installed and the unit enabled.
set -euo pipefail
# shellcheck source=tests/packaging/expect.sh
. "$(dirname "$0")/expect.sh"
grep -qw systemd.wants=check.service /proc/cmdline || fail "this runs only in the guest"

MIN_SAMPLES=100
MIN_COMPLETE_PERCENT=95
ENTRY_CODE_BYTES=128
LOADER=$(realpath /lib64/ld-linux-x86-64.so.2)
KERNEL_TAINT_WARNING=512
# SYS_ADMIN, SYS_PTRACE, SETUID, SETGID, KILL and DAC_READ_SEARCH.
CAPABILITIES=00000000002800e4

eventually()
{
	local _

	for _ in {1..300}; do
		! "$@" || return 0
		sleep 1
	done
	fail "this never held: $*"
}

has_daemon()
{
	[[ $(sframectl status --json 2>&1) == *'"daemon": true'* ]]
}

# The offset and the file of each outermost frame.
stack_ends()
{
	perf script -F ip,dso -i perf.data | awk -v RS= '{ print $(NF - 1), $NF }'
}

entry_point()
{
	od -An -j 24 -N 8 -t u8 "$1"
}

# complete_percent XZ: the share of stacks that end at its entry point, or the loader's.
complete_percent()
{
	local address file offset samples=0 complete=0
	local -A entries=(["($1)"]=$(entry_point "$1") ["($LOADER)"]=$(entry_point "$LOADER"))

	perf record -q -N -B -g -e cpu-clock:u -F 199 -o perf.data -- "$1" -T1 -c input >/dev/null
	while read -r address file; do
		samples=$((samples + 1))
		[ -n "${entries[$file]:-}" ] || continue
		offset=$((16#$address - ${entries[$file]}))
		if ((offset > 0 && offset < ENTRY_CODE_BYTES)); then
			complete=$((complete + 1))
		fi
	done < <(stack_ends)
	echo "$1: $complete of $samples stacks are complete" >&2
	[ "$samples" -ge $MIN_SAMPLES ] || fail "too few samples"
	echo $((100 * complete / samples))
}

expect_complete_stacks()
{
	local percent

	eventually has_daemon
	sframectl status --wait --timeout 600 >/dev/null
	percent=$(complete_percent "$1")
	[ "$percent" -lt $MIN_COMPLETE_PERCENT ] || return 0
	stack_ends | sort | uniq -c | sort -rn
	fail "too few complete stacks: $(sframectl status)"
}

check_hardening()
{
	local daemon

	daemon=/proc/$(systemctl show -P MainPID sframectl)
	expect "the daemon's confinement" \
		"$(awk '/^(CapEff|CapBnd|NoNewPrivs|Seccomp):/ { print $2 }' "$daemon/status" | xargs)" \
		"$CAPABILITIES $CAPABILITIES 1 2"
	[ ! "$daemon/ns/net" -ef /proc/1/ns/net ] || fail "the daemon shares the machine's network"
	[ ! -w "$daemon/root/etc" ] || fail "the daemon can write to /etc"
	[ ! -e "$daemon/root/home/xz" ] || fail "the daemon can see /home"
	systemd-analyze security --no-pager sframectl | tail -n 1
}

new_xz()
{
	install /usr/bin/xz "/tmp/xz-$1"
	echo "/tmp/xz-$1"
}

check_turns_with_a_profiler()
{
	local profiler

	sframectl profile -F 1 -p $$ >/dev/null 2>profiler.log &
	profiler=$!
	eventually grep -q sampling profiler.log
	systemctl stop sframectl
	expect_complete_stacks "$(new_xz by-the-profiler)"
	systemctl start sframectl
	kill $profiler
	wait $profiler
	expect_complete_stacks "$(new_xz by-the-service)"
	expect "restarts" "$(systemctl show -P NRestarts sframectl)" 0
}

# As after an upgrade, while something holds the old module for longer than systemd's usual patience.
check_upgrade()
{
	local old

	insmod "/check/old-$(uname -r).ko"
	old=$(</sys/module/sframe_unwind/version)
	exec 9</dev/sframe_unwind
	! systemctl start sframectl || fail "the unit starts with the old module"
	eventually has_restarted 6
	exec 9<&-
	eventually systemctl -q is-active sframectl
	[ "$(</sys/module/sframe_unwind/version)" != "$old" ] || fail "the old module is still loaded"
	expect_complete_stacks /usr/bin/xz
}

has_restarted()
{
	[ "$(systemctl show -P NRestarts sframectl)" -ge "$1" ]
}

trap 'journalctl -q --no-pager -o cat -u sframectl' EXIT
cd /tmp
# Emulated interrupts are slow, and perf would lower its sampling rate for that.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
head -c 800K /usr/bin/perl >input
install -o nobody -m 700 /usr/bin/xz /home/xz

expect "the unit after boot" "$(systemctl is-active sframectl)" active
check_hardening
expect_complete_stacks /usr/bin/xz
echo "A file that only another user may read, in a directory hidden from the daemon:"
expect_complete_stacks /home/xz
[[ $(sframectl status --json) == *'"steppers": true'* ]] || fail "the unit's daemon has no steppers"
echo "Taking turns with a profiler:"
check_turns_with_a_profiler

systemctl stop sframectl
expect "the unit's result" "$(systemctl show -P Result sframectl)" success
modprobe -r --wait 10000 sframe_unwind
echo "Without the module:"
percent=$(complete_percent /usr/bin/xz)
[ "$percent" -le 5 ] || fail "the stacks are complete anyway, so they show nothing"

echo "When the module cannot be loaded:"
mkdir -p /run/modprobe.d
echo 'install sframe_unwind /bin/false' >/run/modprobe.d/refuse.conf
! systemctl start sframectl || fail "the unit starts without the module"
rm /run/modprobe.d/refuse.conf
systemctl start sframectl
expect_complete_stacks /usr/bin/xz

echo "After an upgrade:"
systemctl stop sframectl
modprobe -r --wait 10000 sframe_unwind
check_upgrade

(($(</proc/sys/kernel/tainted) & KERNEL_TAINT_WARNING)) && fail "the kernel warned"
trap - EXIT
echo "guest passed"
