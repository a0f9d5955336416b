# SPDX-License-Identifier: GPL-2.0-or-later
# The front door. CMake builds the tools, and Kbuild the module.
# Documentation/install.md describes the targets and the variables.

KERNELRELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KERNELRELEASE)/build
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
BUILD ?= build
LINT_BUILD ?= $(BUILD)/lint-only
TEST_BUILD ?= $(BUILD)
JOBS ?= $(shell nproc)

version := $(shell sed -n 's/.*SFRAME_UNWIND_VERSION "\(.*\)"/\1/p' include/sframe/version.h)
prefix := $(DESTDIR)$(PREFIX)
unit := $(DESTDIR)$(UNITDIR)/sframectl.service
completions := $(prefix)/share/bash-completion/completions
dkms_source := $(DESTDIR)/usr/src/sframe-unwind-$(version)

cmake_install = DESTDIR='$(DESTDIR)' cmake --install '$(1)' --prefix '$(PREFIX)'
install_completion = install -D -m 644 scripts/packaging/completion/$(1) '$(completions)/$(1)'

.PHONY: all lint-only selftests install install-lint install-selftests uninstall
.PHONY: kernel-headers module modules_install install-dkms uninstall-dkms deb clean

all:
	cmake -S userspace -B '$(BUILD)' $(CMAKE_FLAGS)
	cmake --build '$(BUILD)' -j $(JOBS) --target tools

lint-only:
	cmake -S userspace -B '$(LINT_BUILD)' -DSFRAME_CTL=OFF $(CMAKE_FLAGS)
	cmake --build '$(LINT_BUILD)' -j $(JOBS) --target sframe-lint

selftests:
	cmake -S userspace -B '$(TEST_BUILD)' -DSFRAME_TESTS=ON $(CMAKE_FLAGS)
	cmake --build '$(TEST_BUILD)' -j $(JOBS) --target selftests

install: all
	$(call cmake_install,$(BUILD))
	$(call install_completion,sframe-lint)
	$(call install_completion,sframectl)
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(version)|' scripts/packaging/sframectl.service.in | \
		install -D -m 644 /dev/stdin '$(unit)'

install-lint: lint-only
	$(call cmake_install,$(LINT_BUILD))
	$(call install_completion,sframe-lint)

install-selftests: selftests
	$(call cmake_install,$(TEST_BUILD)) --component selftests

# This names the files itself, so that it needs no build directory.
uninstall:
	rm -f $(foreach tool,sframe-lint sframectl,'$(prefix)/bin/$(tool)' \
		'$(prefix)/share/man/man1/$(tool).1' '$(completions)/$(tool)') '$(unit)'
	rm -rf '$(prefix)/libexec/sframe-unwind'

kernel-headers:
	@test -f '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR). Install linux-headers-$(KERNELRELEASE), or set KDIR.' >&2; \
		exit 2; }

module: kernel-headers
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# Kbuild skips depmod where the headers have no System.map, as Debian's have not.
modules_install: module
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules_install
	$(if $(INSTALL_MOD_PATH),,depmod "$$(cut -d '"' -f 2 '$(KDIR)/include/generated/utsrelease.h')")

install-dkms:
	find Kbuild include module -type f \( -name Kbuild -o -name '*.[ch]' -o -name '*.sh' \) \
		-exec install -D -m 644 {} '$(dkms_source)/{}' \;
	sed 's/@VERSION@/$(version)/' scripts/packaging/dkms.conf.in | \
		install -m 644 /dev/stdin '$(dkms_source)/dkms.conf'

uninstall-dkms:
	rm -rf '$(dkms_source)'

deb:
	scripts/packaging/build-debs $(version) '$(BUILD)/deb' $(JOBS)

# Kbuild's own clean would also delete the object files among the test fixtures.
clean:
	rm -rf '$(BUILD)' Module.symvers modules.order sframe_unwind.* kernel_features.h .*.cmd .module-common.o
	find module \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -delete
