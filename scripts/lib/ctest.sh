# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Chooses, builds and runs CTest's tests, and keeps a record of those that passed. TESTS is a JSON
# list in which each has its number, its name and its labels.
# shellcheck source=scripts/lib/cmake.sh
. "$ROOT/scripts/lib/cmake.sh"

# Sets "record", a file that gets CTest's output. A change to any source begins a new one.
begin_record()
{
	local digest

	digest=$(cd "$ROOT" &&
		find .ci .clang-* Documentation Kbuild Makefile README.md include module scripts tests userspace \
			-type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c 1-16)
	record=$BUILD/passed/$digest
	mkdir -p "$BUILD/passed"
	find "$BUILD/passed" -type f ! -name "$digest" -delete
	touch "$record"
}

# matching_tests DIR PART PATTERN: prints TESTS.
matching_tests()
{
	ctest --test-dir "$1" --show-only=json-v1 | jq -c --arg part "part:$2" --arg pattern "$3" '
		.tests | to_entries |
		map({number: (.key + 1), name: .value.name,
			labels: (.value.properties[] | select(.name == "LABELS").value)}) |
		map(select((.labels | index($part)) and (.name | test($pattern))))'
}

# without_passed TESTS: prints TESTS.
without_passed()
{
	jq -c --rawfile passed <(sed -nE 's|^ *[0-9]+/[0-9]+ Test +#[0-9]+: ([^ ]+) \.* +Passed .*|\1|p' "$record") '
		($passed | split("\n")) as $names | map(select(.name | IN($names[]) | not))' <<<"$1"
}

# labels_of TESTS KIND: what follows "KIND:" in their labels.
labels_of()
{
	jq -r --arg kind "$2:" '[.[].labels[] | select(startswith($kind)) | ltrimstr($kind)] | unique[]' <<<"$1"
}

# prepare_tests DIR TESTS
prepare_tests()
{
	local targets download

	labels_of "$2" kernel | xargs -r -n 1 "$ROOT/scripts/get-kernel" >/dev/null &
	download=$!
	mapfile -t targets < <(labels_of "$2" needs)
	[ ${#targets[@]} -eq 0 ] || build_targets "$1" "${targets[@]}"
	wait $download || die "a guest kernel cannot be had"
}

# run_tests DIR TESTS SKIPS_ALLOWED
run_tests()
{
	local log=$1/ctest.log status=0

	# Guests spend much of their time waiting, so one more test than CPUs keeps those busy.
	ctest --test-dir "$1" -j $(($(nproc) + 1)) --output-on-failure --no-label-summary --no-tests=error \
		-I "0,0,0,$(jq -r 'map(.number) | join(",")' <<<"$2")" | tee -a "$record" | tee "$log" || status=1
	if grep -q '(Skipped)$' "$log"; then
		say "Skipped, and why:"
		grep -hE '# SKIP|^skipped:' "$1/Testing/Temporary/LastTest.log" || true
		[ -n "$3" ] || { say "A skip is a failure here" && status=1; }
	fi
	return $status
}
