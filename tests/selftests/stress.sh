#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs stress-ng beside the module, the daemon and perf. Only in a guest.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"

MEMORY=(brk madvise malloc memfd mincore mlock mmap mmapaddr mmapfixed mmapfork mmapmany mprotect
	mremap msync remap shm stack stackmmap userfaultfd vm vm-rw vm-segv)
PROCESS=(clone daemon dynlib exec exit-group fork kill pidfd pthread ptrace spawn vfork wait zombie)
SIGNAL=(bad-altstack sigabrt sigchld sigfd sigfpe sigio signal signest sigpending sigpipe sigq sigrt
	sigsegv sigsuspend sigtrap)
NAMESPACE=(chroot ramfs umount unshare)

insmod "$SFRAME_MODULE"
sframectl serve &
daemon=$!
sframectl status --wait >/dev/null
perf record -q -a -g -e cpu-clock -F 199 -o /dev/null &
perf=$!

echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
mkdir -m 1777 /dev/shm
failed=0
for name in "${MEMORY[@]}" "${PROCESS[@]}" "${SIGNAL[@]}" "${NAMESPACE[@]}"; do
	command="stress-ng --$name 1 --timeout 3 --verify --metrics-brief --temp-path /tmp"
	# As root two of these refuse to run, and madvise dies of the pages that it poisons.
	[[ $name != @(exec|spawn|madvise) ]] || command="su nobody -c '$command'"
	if output=$(bash -c "$command" 2>&1) && [[ $output != *skip* ]]; then
		echo "ok $name"
	else
		printf 'not ok %s\n%s\n' "$name" "$output"
		failed=1
	fi
done

kill -INT $perf
wait $perf || [ $? -eq 130 ]
kill $daemon
wait $daemon
sframectl status | tee status | head -n 6
grep -qE '^Samples +[1-9]' status
rmmod sframe_unwind
exit $failed
