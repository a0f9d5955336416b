#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Packages and images, against the trees that they were made of.
set -euo pipefail
# shellcheck source=tests/lint/packages-common.sh
. "$(dirname "$0")/packages-common.sh"
need dpkg-deb rpmbuild zip zstd lz4 bzip2

test_each_kind_gives_what_its_tree_gives()
{
	local kind

	make_tree
	for kind in none gzip xz zstd; do
		make_deb tree "app-$kind.deb" $kind
	done
	for kind in tar tar.gz tar.bz2 tar.xz tar.zst; do
		tar -C tree -caf "app.$kind" .
	done
	tar -C tree --format=pax -c usr | lz4 -q >no-ending
	(cd tree && zip -qry ../app-1-py3-none-any.whl usr)
	cp app.tar.zst pkg-app-1-0.tar.zst
	tar -caf info-app-1-0.tar.zst bin/v2
	echo '{"conda_pkg_format_version": 2}' >metadata.json
	zip -q0m app-1-0.conda metadata.json {pkg,info}-app-1-0.tar.zst
	printf '%s\n' 'Name: app' 'Version: 1' 'Release: 1' 'Summary: none' 'License: none' \
		'AutoReqProv: no' %description %install "cp -a $PWD/tree/usr %{buildroot}" %files '/usr/*/*' >app.spec
	rpmbuild --quiet -bb -D "_topdir $PWD/rpm" -D '__os_install_post %{nil}' -D '_build_id_links none' app.spec
	same_as_tree tree ./*.deb app.tar* no-ending ./*.whl ./*.conda rpm/RPMS/*/*.rpm

	lint 1 --verbose app-xz.deb
	has out 'app-xz.deb(usr/bin/app): error:'
	has out 'app-xz.deb(usr/lib/objects.a(built-'
	has out 'app-xz.deb(usr/lib/liblink.so): passed over: it is a symbolic link'
}

# blob FILE MEDIA_TYPE: moves it into ./image, and prints its descriptor.
blob()
{
	local digest

	digest=$(sha256sum <"$1" | cut -d ' ' -f 1)
	mkdir -p image/blobs/sha256
	mv "$1" "image/blobs/sha256/$digest"
	echo "{\"mediaType\": \"application/vnd.$2\", \"digest\": \"sha256:$digest\"}"
}

# The upper layer replaces, deletes and hides files, so that ./tree is left.
make_layers()
{
	make_tree
	cp -a tree lower
	rm lower/usr/lib/objects.a
	mkdir -p lower/{opt/deleted,srv/hidden,usr/share/now-a-file} upper/{opt,srv,usr/{bin,lib,share}}
	for file in opt/deleted/a srv/hidden/b usr/bin/{gone,now-text} usr/share/now-a-file/c; do
		cp bin/v2 "lower/$file"
	done
	touch upper/{opt/.wh.deleted,srv/.wh..wh..opq,usr/bin/{.wh.gone,now-text},usr/share/now-a-file}
	cp bin/objects.a upper/usr/lib
	mkdir tree/srv
	tee {tree,upper}/srv/+new <bin/v3 >/dev/null
	tar -C lower -cf lower.tar .
	tar -C upper -czf upper.tar.gz .
}

test_an_image_from_docker_save()
{
	make_layers
	mkdir -p image/{a,b,c}
	mv upper.tar.gz image/a/layer.tar
	mv lower.tar image/b/layer.tar
	ln -s ../b/layer.tar image/c/layer.tar
	echo '[{"RepoTags": null, "Layers": ["c/layer.tar", "a/layer.tar"]}]' >image/manifest.json
	tar -C image -czf image.tar.gz .
	same_as_tree tree image.tar.gz

	rm -r image/a
	tar -C image -cf image.tar .
	lint 2 image.tar
	has err 'image.tar: is cut short or incomplete: it lacks a/layer.tar'
}

test_an_oci_image()
{
	local lower whole base signature

	make_layers
	lower=$(blob lower.tar oci.image.layer.v1.tar)
	echo "{\"layers\": [$lower, $(blob upper.tar.gz oci.image.layer.v1.tar+gzip)]}" >manifest
	whole=$(blob manifest oci.image.manifest.v1+json)
	echo '{}' >statement
	echo "{\"layers\": [$(blob statement in-toto+json)]}" >manifest
	signature=$(blob manifest oci.image.manifest.v1+json)
	echo "{\"manifests\": [$whole, $signature, {\"digest\": \"sha256:not-pulled\"}]}" >index
	echo "{\"manifests\": [$(blob index oci.image.index.v1+json)]}" >image/index.json
	touch image/oci-layout
	tar -C image -cf image.tar .
	same_as_tree tree image.tar

	echo "{\"layers\": [$lower]}" >manifest
	base=$(blob manifest oci.image.manifest.v1+json)
	jq -n "{manifests: [$whole + {platform: {architecture: \"amd64\"}}, $base]}" >image/index.json
	tar -C image -cf image.tar .
	lint 1 image.tar
	has out 'image.tar(amd64(srv/+new))'
	has out 'image.tar(image 2(usr/bin/gone))'
	lacks out 'amd64(usr/bin/gone)'
}

test_packages_in_a_package()
{
	make_tree
	make_deb tree app.deb
	head -c 900 app.deb >cut.deb
	zip -q artifacts.zip app.deb cut.deb
	lint 2 artifacts.zip
	has out 'artifacts.zip(app.deb(usr/lib/objects.a(built-'
	has err 'artifacts.zip(cut.deb): is cut short'

	zip -qj artifacts.zip bin/v3-clean
	lint 0 --verbose artifacts.zip
	has out 'artifacts.zip(app.deb): passed over: it is a package'
}

test_a_package_in_a_directory_is_passed_over()
{
	make_tree
	mkdir stage
	make_deb tree stage/app.deb
	tar -czf stage/app.tar.gz tree
	cp bin/v3-clean stage
	lint 0 stage
	has out '1 file checked, 2 passed over'
}

test_a_package_with_no_code()
{
	mkdir -p doc/usr/share
	touch doc/usr/share/notes
	make_deb doc app-doc.deb
	lint 0 app-doc.deb bin/v3-clean
	has out 'app-doc.deb: note: skipped: it is a package with no ELF file'
	lint 2 app-doc.deb
}

test_waivers_and_excludes_match_members()
{
	local path

	make_tree
	make_deb tree app_1_amd64.deb
	for path in usr/bin/app /usr/bin/app app 'app_*.deb(usr/bin/app)' '*.deb(*/app)'; do
		printf '[[waiver]]\nrule = "*"\npath = "%s"\n' "$path" >config
		lint 1 --config config --format json app_1_amd64.deb
		holds '[.files[] | select(.waived != []) | .member] == ["usr/bin/app"]'
		lint 1 --exclude "$path" --format json app_1_amd64.deb
		holds '[.passed_over[] | select(.reason == "is excluded") | .path] ==
			["app_1_amd64.deb(usr/bin/app)"]'
	done
	printf '[[waiver]]\nrule = "*"\npath = "app_*.deb"\n' >config
	lint 0 --config config app_1_amd64.deb
	printf '[[waiver]]\nrule = "no-sframe"\npath = "objects.a(built-*)"\n' >config
	lint 1 --config config --format json app_1_amd64.deb
	holds '.summary.waived == 1'
	lint 0 --exclude usr app_1_amd64.deb bin/v3-clean
}

test_a_baseline_holds_for_the_next_release()
{
	make_tree
	make_deb tree app_1.0-1_amd64.deb
	mv tree app-1.0
	tar -czf app-1.0.tar.gz app-1.0
	lint 0 --write-baseline base.json app_1.0-1_amd64.deb app-1.0.tar.gz
	mv app_{1.0-1,2.1~rc1-3}_amd64.deb
	mv app-1.0 app-1.10.2
	tar -czf app-1.10.2.tar.gz app-1.10.2
	lint 0 --baseline base.json app_2*.deb app-1.10.2.tar.gz
	mv app_2*.deb other_1.0-1_amd64.deb
	lint 1 --baseline base.json other_*.deb
}

test_debug_files_come_from_other_packages()
{
	local id

	mkdir -p tree/usr/bin by-link/usr/lib/debug/usr/bin
	gcc -g -O2 -Wl,--build-id "$ROOT"/tests/fixtures/src/{frames,sink}.c -o app
	objcopy --only-keep-debug --compress-debug-sections app app.debug
	objcopy --strip-all --add-gnu-debuglink app.debug app tree/usr/bin/app
	id=$(readelf -n app | awk '/Build ID/ { print $3 }')
	install -D app.debug "by-id/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	cp app.debug by-link/usr/lib/debug/usr/bin
	cp -r by-link other-build
	cp bin/v2 other-build/usr/lib/debug/usr/bin/app.debug
	rm app.debug
	for name in tree by-id by-link other-build; do
		make_deb $name $name.deb
	done

	lint 1 --max-frame-size 4096 tree.deb other-build.deb
	lacks out frames.c
	lint 1 --max-frame-size 4096 tree.deb by-id.deb
	has out frames.c:
	lint 1 --max-frame-size 4096 other-build.deb tree.deb by-link.deb
	has out frames.c:
}

test_fix_is_refused()
{
	make_tree
	make_deb tree app.deb
	cp app.deb before
	lint 2 --fix app.deb bin/gold
	has err 'app.deb: left as it was: is a package'
	has err lint-recipes.md
	has out 'bin/gold: fixed'
	cmp app.deb before
}

test_names_never_reach_the_file_system()
{
	mkdir -p work/tmp
	tar -cPf hostile.tar --transform $'s|.*|../escaped\033[2J|' bin/gold
	tar -rPf hostile.tar --transform "s|.*|$PWD/absolute|" bin/v2
	find . | sort >work/before
	(cd work && TMPDIR=$PWD/tmp lint 1 ../hostile.tar)
	has work/out 'hostile.tar(escaped\x1b[2J)'
	rm work/{out,err}
	diff <(grep -v before work/before) <(find . ! -name before | sort)

	TMPDIR=$PWD/missing lint 2 hostile.tar
	has err "hostile.tar: cannot be unpacked in $PWD/missing"
}

run_tests
