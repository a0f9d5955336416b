# SPDX-License-Identifier: GPL-2.0-or-later
# The front door. CMake builds the tools, and Kbuild the module.

KERNELRELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KERNELRELEASE)/build
PREFIX ?= /usr/local
BUILD ?= build
JOBS ?= $(shell nproc)

.PHONY: all lint-only module modules_install install clean kernel-headers

all:
	cmake -S userspace -B $(BUILD) -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

install: all
	DESTDIR=$(DESTDIR) cmake --install $(BUILD)

kernel-headers:
	@test -f '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR). Install linux-headers-$(KERNELRELEASE), or set KDIR.' >&2; \
		exit 2; }

module: kernel-headers
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

modules_install: module
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules_install

# Kbuild's own clean would also delete the object files among the test fixtures.
clean:
	rm -rf $(BUILD) Module.symvers modules.order sframe_unwind.* .*.cmd .module-common.o
	find module \( -name '*.o' -o -name '.*.cmd' -o -name '.*.d' \) -delete
