#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# An upgrade of the module's package replaces the module under a daemon that runs, and only then.
set -euo pipefail
script=$(dirname "$0")/../../scripts/packaging/debian/sframe-unwind-dkms.postinst
mocks=$(mktemp -d)
trap 'rm -rf "$mocks"' EXIT

cat >"$mocks/systemctl" <<'END'
#!/bin/sh
if [ "$1" = is-active ]; then echo "$STATE"; else echo "${0##*/} $1" >>"${0%/*}/log"; fi
END
chmod +x "$mocks/systemctl"
ln -s systemctl "$mocks/modprobe"

# expect STATE OLD_VERSION CALLS. PATH has only the mocks, so no real unit or module is touched.
expect()
{
	: >"$mocks/log"
	STATE=$1 PATH=$mocks /bin/sh "$script" configure "$2"
	[ "$(paste -sd , "$mocks/log")" = "$3" ] || { echo "$1, '$2':" && cat "$mocks/log" && exit 1; }
}

for state in active activating failed; do
	expect $state 0.1.0 'systemctl stop,modprobe -r,systemctl reset-failed,systemctl start'
done
expect inactive 0.1.0 ''
expect active '' ''
