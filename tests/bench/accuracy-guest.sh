#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The half of accuracy.sh that runs in the guest.  Usage: SCALE PART...
set -euo pipefail
scale=$1
shift

STOCK=(sqlite3 xz perl bash openssl)
# These spend their time in code with no CFI, where libdw is no judge.
HAND_WRITTEN=(x264 numpy)
command -v x264 >/dev/null || HAND_WRITTEN=()
MAX_STACK=1024
PERF_HZ=99
SAME_SAMPLE_HZ=199
COMPLETE_TARGET=99
RIGHT_TARGET=99.9
verdict=0

# workload NAME: sets the array "command".
workload()
{
	case $1 in
	sqlite3)
		command=(sqlite3 :memory: "
			create table t as with recursive n(i) as
				(select 1 union all select i + 1 from n where i < $((scale * 15000)))
				select i, hex(randomblob(16)) as name from n;
			create index by_name on t(name);
			select count(*) from t as a join t as b on a.name = b.name;
			select substr(name, 1, 2), avg(i) from t group by 1 order by 2;")
		;;
	xz)
		head -c $((scale * 200000)) /usr/bin/perl >/tmp/input
		command=(xz -T2 --block-size=100KiB -c /tmp/input)
		;;
	perl)
		command=(perl -e "my %h; for my \$i (1 .. $((scale * 12000))) {
			(my \$word = sprintf '%x-%d', \$i * 2654435761, \$i) =~ s/([a-f]+)/\\U\$1/g;
			\$h{\$word} = [split //, \$word] } print scalar(sort { \$a cmp \$b } keys %h)")
		;;
	bash)
		command=(bash -c "down() { if ((\$1 > 0)); then down \$((\$1 - 1)); else
			for ((j = 0; j < 100; j++)); do x=\${j}x; done; fi; }
			for ((i = 0; i < $((scale * 40)); i++)); do down 30; done")
		;;
	openssl)
		command=(openssl speed -mr -bytes 8192 -seconds $(((scale + 3) / 4))
			sha256 sha512 aes-128-cbc rsa2048 ecdhp256)
		;;
	x264)
		[ -e /tmp/scene.yuv ] || write-scene 352 288 $((scale * 30)) >/tmp/scene.yuv
		command=(x264 --quiet --input-res 352x288 -o /dev/null /tmp/scene.yuv)
		;;
	numpy)
		command=(python3 -c "import numpy
a = numpy.random.default_rng(1).random((300, 300))
single = a.astype('float32')
for _ in range($((scale * 8))):
	numpy.linalg.solve(a @ a.T, a @ a[0])
	single @ single")
		;;
	throws)
		command=(throws $((scale * 2500)))
		;;
	esac
}

start_module()
{
	insmod "$SFRAME_MODULE"
	sframectl serve 2>/tmp/serve.log &
	daemon=$!
	wait_for_daemon
	# A file that has its table is complete from its first sample. An emulated daemon is so slow
	# that a short run can end, and its files be given up, before it has read them all.
	for _ in {1..10}; do
		for name in "${STOCK[@]}" throws x264; do
			"$name" --version </dev/null &>/dev/null || true
		done
		[ ${#HAND_WRITTEN[@]} -eq 0 ] || python3 -c 'import numpy'
		wait_for_daemon
		[[ $(sframectl status) == *'[file-gone]'* ]] || break
	done
}

wait_for_daemon()
{
	sframectl status --wait --timeout 3000 >/dev/null
}

stop_module()
{
	kill "$daemon"
	wait "$daemon"
	rmmod sframe_unwind
}

# report PROGRAM METHOD TOTAL GOOD EXTRA [TARGET]
report()
{
	awk -v OFS='\t' -v total="$3" -v good="$4" -v target="${6:-}" -v extra="$5" \
		-v program="$1" -v method="$2" 'BEGIN {
		share = total ? 100 * good / total : 0
		print program, method, total, sprintf("%.2f%%", share), extra, target ? target "%" : "-"
		exit target && share < target
	}' || verdict=1
}

# record PROGRAM METHOD CALL_GRAPH [TARGET]
record()
{
	local samples complete bytes

	workload "$1"
	perf record -q -N -B -e cpu-clock -F $PERF_HZ --call-graph "$3" -o /tmp/perf.data \
		-- "${command[@]}" &>/dev/null
	read -r samples complete < <(perf script -i /tmp/perf.data --max-stack $MAX_STACK \
		--no-inline -F tid,ip,dso | count-complete)
	bytes=$(stat -c %s /tmp/perf.data)
	report "$1" "$2" "$samples" "$complete" $((bytes / samples)) "${4:-}"
	rm /tmp/perf.data
}

measure_complete()
{
	printf 'program\tmethod\tsamples\tcomplete\tbytes a sample\ttarget\n'
	for name in "${STOCK[@]}" "${HAND_WRITTEN[@]}"; do
		record "$name" fp fp
		# With SVE, perf 6.1 asks for a register that a software event cannot sample.
		grep -qw sve /proc/cpuinfo || record "$name" dwarf dwarf
	done
	start_module
	for name in "${STOCK[@]}" "${HAND_WRITTEN[@]}"; do
		record "$name" module fp $COMPLETE_TARGET
	done
	stop_module
}

measure_right()
{
	local samples judged identical target

	printf 'program\tagainst\tsamples that it completes\tidentical\tall samples\ttarget\n'
	start_module
	for name in "${STOCK[@]}" throws; do
		workload "$name"
		read -r samples judged identical < <(same-sample $SAME_SAMPLE_HZ "${command[@]}" \
			2> >(grep -v '^+' >&2))
		# At the end of a throw, libgcc overwrites the return address that its CFI names, and libdw
		# believes that. The stepping tests judge those instructions by a shadow stack.
		[ "$name" = throws ] && target='' || target=$RIGHT_TARGET
		report "$name" libdw "$judged" "$identical" "$samples" "$target"
	done
	stop_module
}

echo $MAX_STACK >/proc/sys/kernel/perf_event_max_stack
for part in "$@"; do
	case $part in
	complete) measure_complete ;;
	right) measure_right ;;
	*) echo "there is no part called $part" && exit 2 ;;
	esac
done
exit "$verdict"
