# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Downloads from suites that the system's apt may not list, without changing its sources.

mirror_of()
{
	# shellcheck disable=SC2016 # apt expands this field.
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | sed -n '1s|/$||p'
}

# debian_sources SUITE...: lines for a sources.list, on the mirrors that the system uses.
debian_sources()
{
	local main security suite mirror

	main=$(mirror_of "$(debian_release)")
	[ -n "$main" ] || die "apt has no Debian mirror; run apt-get update"
	# Linux 6.12 is in the security archive alone, which debootstrap does not list.
	security=$(mirror_of "$(debian_release)-security")
	for suite in "$@"; do
		mirror=$main
		[[ $suite != *-security ]] || mirror=${security:-$main-security}
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done
}

# use_suites SUITE...: until this shell exits, apt knows only these, and sees nothing as
# installed. Its state goes in ./apt. $ARCHITECTURE can name another than the host's.
use_suites()
{
	mkdir -p apt/lists/partial apt/cache/archives/partial
	# apt takes a lock beside this file, so downloads that run at once each need their own.
	: >apt/status
	debian_sources "$@" >apt/sources.list
	cat >apt/config <<-END
		Dir::Etc::sourcelist "$PWD/apt/sources.list";
		Dir::Etc::sourceparts "-";
		Dir::State::lists "$PWD/apt/lists";
		Dir::State::status "$PWD/apt/status";
		Dir::Cache "$PWD/apt/cache";
		APT::Sandbox::User "$(id -un)";
	END
	[ -z "${ARCHITECTURE:-}" ] || printf 'APT::%s "%s";\n' \
		Architecture "$ARCHITECTURE" Architectures "$ARCHITECTURE" >>apt/config
	export APT_CONFIG=$PWD/apt/config
	apt-get -qq update >&2 || die "apt cannot read these sources: $(<apt/sources.list)"
}

# unpack_root DIR APT_ARGUMENT...: the packages and all they need, for scripts/in-root.
# No package's script runs, so this needs no privilege.
unpack_root()
{
	local root=$1 name package
	shift

	apt-get -qq install --download-only --no-install-recommends "$@" \
		bash dash coreutils findutils grep sed gawk diffutils make >&2
	for name in bin sbin lib lib64; do
		mkdir -p "$root/usr/$name"
		ln -sfn "usr/$name" "$root/$name"
	done
	for package in apt/cache/archives/*.deb; do
		dpkg --fsys-tarfile "$package" | tar -x -C "$root" --keep-directory-symlink --no-same-owner \
			--exclude ./usr/share/doc --exclude ./usr/share/locale --exclude ./usr/share/man
		rm "$package"
	done
	ln -sf gawk "$root/usr/bin/awk"
}
