# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := sframe_unwind.o

sframe_unwind-y := $(addprefix module/, \
	main.o hooks.o probes.o sample.o busy.o workers.o \
	mm/mappings.o mm/space.o mm/memory.o mm/vmas.o mm/moved.o mm/resync.o mm/defer.o \
	mm/update.o mm/scan.o \
	files/budget.o files/alloc.o files/usage.o files/ask.o files/read.o files/origin.o \
	files/turn.o files/watch.o files/file.o files/shrinker.o files/recognise.o files/loader.o \
	control/loan.o control/request.o control/supply.o control/device.o \
	core/decode.o core/row.o core/compile.o core/draft.o core/table.o core/load.o core/walk.o)

ccflags-y := -I$(src)/include -I$(src)/module -Wframe-larger-than=512
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Distributions backport and patch, so ask the tree and not its version number.
sfu-has = $(shell grep -qsw '$(1)' $(2) && echo -D$(3))
ccflags-y += $(call sfu-has,task_work_add,$(objtree)/Module.symvers,SFU_HAVE_TASK_WORK)
ccflags-y += $(call sfu-has,auprobe,$(srctree)/include/linux/uprobes.h,SFU_HAVE_AUPROBE)
ccflags-y += $(call sfu-has,file_user_path,$(srctree)/include/linux/fs.h,SFU_HAVE_USER_PATH)
ccflags-y += $(call sfu-has,inode_get_ctime,$(srctree)/include/linux/fs.h,SFU_HAVE_GET_CTIME)
ccflags-y += $(call sfu-has,inode_get_mtime,$(srctree)/include/linux/fs.h,SFU_HAVE_GET_MTIME)
ccflags-y += $(call sfu-has,shrinker_alloc,$(objtree)/Module.symvers,SFU_HAVE_SHRINKER_ALLOC)
ccflags-y += $(call sfu-has,file_lock,$(srctree)/include/linux/filelock.h,SFU_HAVE_FILELOCK_H)
ccflags-y += $(call sfu-has,file_lock_core,$(srctree)/include/linux/filelock.h,SFU_HAVE_LOCK_CORE)
