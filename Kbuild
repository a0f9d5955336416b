# SPDX-License-Identifier: GPL-2.0-or-later
obj-m := sframe_unwind.o

sframe_unwind-y := $(addprefix module/, \
	main.o hooks.o callers.o probes.o sample.o blame.o jit.o busy.o losses.o stock.o wake.o \
	workers.o control/device.o control/calls.o control/stand_in.o \
	mm/scan.o mm/update.o mm/defer.o mm/process.o mm/sync.o mm/memory.o mm/spaces.o mm/space.o \
	mm/mappings.o mm/vmas.o \
	files/recognise.o files/loader.o files/compiler.o files/shrinker.o files/known.o \
	files/pending.o files/file.o files/read.o files/hold.o files/watch.o files/identity.o \
	files/epoch.o files/usage.o files/block.o files/budget.o files/wait.o \
	core/decode.o core/row.o core/compile.o core/draft.o core/table.o core/load.o \
	core/unloaded.o core/walk.o)
sframe_unwind-$(CONFIG_ARM64) += module/arch/arm64_lr.o

ccflags-y := -I$(src)/include -I$(src)/module -I$(obj) -Wframe-larger-than=512
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# Clang would stop after twenty features that are absent.
quiet_cmd_features = PROBE   $@
      cmd_features = $(CONFIG_SHELL) $< $(objtree)/Module.symvers $(CC) $(filter-out -W%,$(c_flags)) \
		     $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0) >$@

$(obj)/kernel_features.h: $(src)/module/compat/features.sh $(wildcard $(objtree)/Module.symvers) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(sframe_unwind-y)): $(obj)/kernel_features.h
targets += kernel_features.h
