// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/elf.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "arch.h"
#include "compat.h"
#include "files/loader.h"
#include "files/pending.h"
#include "files/read.h"
#include "files/recognise.h"

/* All 64-bit processes have the same vDSO. It is set once, and has a reference until rmmod. */
static struct sfu_file *vdso;

static bool is_native_vdso(const struct vm_area_struct *vma)
{
	return sfu_is_special_mapping(vma, "[vdso]") && vma->vm_mm->task_size > SZ_4G;
}

/* Reading a device can have effects, and sysfs shows some as regular files. */
static bool maps_regular_file(const struct vm_area_struct *vma)
{
	const struct file *open_file = vma->vm_file;

	/* A private inode is shared anonymous memory, and hugetlb files hold only copies. */
	return open_file && S_ISREG(file_inode(open_file)->i_mode) &&
	       !IS_PRIVATE(file_inode(open_file)) && open_file->f_op->read_iter &&
	       !(vma->vm_flags & (VM_IO | VM_PFNMAP | VM_HUGETLB));
}

bool sfu_may_have_file(const struct vm_area_struct *vma)
{
	return maps_regular_file(vma) || is_native_vdso(vma);
}

static struct sfu_file *peek(const struct vm_area_struct *vma)
{
	struct sfu_identity identity __uninitialized;
	struct sfu_file *file;
	int err;

	if (!maps_regular_file(vma)) {
		if (!is_native_vdso(vma))
			return NULL;
		file = smp_load_acquire(&vdso);	/* pairs with recognise_vdso() */
		return file ? sfu_file_get(file) : ERR_PTR(-EAGAIN);
	}
	/* On overlayfs this is the inode in the layer, which containers share. */
	err = sfu_identify(file_inode(vma->vm_file), &identity);
	if (err)
		return err == -ENOEXEC ? NULL : ERR_PTR(err);
	return sfu_known_peek(file_inode(vma->vm_file), &identity) ?: ERR_PTR(-EAGAIN);
}

struct sfu_file *sfu_recognise_at_once(const struct vm_area_struct *vma)
{
	struct sfu_file *file = peek(vma);

	if (IS_ERR_OR_NULL(file) || !sfu_load_is_needed(file, vma->vm_file))
		return file;
	sfu_file_put(file);
	return ERR_PTR(-EAGAIN);
}

static noinline struct sfu_file *recognise_vdso(const struct vm_area_struct *vma)
{
	struct sfu_identity identity = {};
	size_t size;
	const u8 *image = sfu_arch_vdso(vma, &size);

	lockdep_assert_held(&sfu_files_lock);
	if (!vdso) {
		/* A process can ask for the 32-bit image in place of its own. */
		if (!image || image[EI_CLASS] != ELFCLASS64)
			return NULL;
		identity.size = size;
		/* Whoever sees the pointer must see the file's fields too. */
		smp_store_release(&vdso,
				  sfu_known_create(NULL, &identity, image, "[vdso]", GLOBAL_ROOT_UID));
	}
	return vdso ? sfu_file_get(vdso) : ERR_PTR(-ENOMEM);
}

static const char *path_of(const struct file *open_file)
{
	static char buffer[PATH_MAX];
	const char *path;

	lockdep_assert_held(&sfu_files_lock);
	path = d_path(sfu_file_user_path(open_file), buffer, sizeof(buffer));
	if (IS_ERR(path))
		return "[path too long]";
	/* The end of a long path says more than its start. */
	return path + (strlen(path) - min_t(size_t, strlen(path), SFRAME_PATH_BYTES - 1));
}

/*
 * chmod, and the unlink in an upgrade, change the ctime of a file that is running.
 * To call it a new file would take its table away from the processes that map it.
 */
static bool is_still(const struct sfu_file *earlier, const struct inode *inode,
		     const struct sfu_identity *identity)
{
	return earlier && (earlier->supplied || !READ_ONCE(inode->i_nlink)) &&
	       !memcmp(&earlier->identity, identity, offsetof(struct sfu_identity, ctime));
}

static noinline struct sfu_file *recognise_file(const struct file *open_file,
						struct sfu_file *earlier, kuid_t uid)
{
	struct inode *inode = file_inode(open_file);
	struct sfu_identity identity;
	int err;

	lockdep_assert_held(&sfu_files_lock);
	if (!sfu_read_is_possible(open_file)) {
		sfu_pending_count_given_up(SFRAME_GIVEN_UP_UNREADABLE, path_of(open_file));
		return NULL;
	}
	err = sfu_identify(inode, &identity);
	if (err)
		return err == -ENOEXEC ? NULL : ERR_PTR(err);
	if (is_still(earlier, inode, &identity))
		return sfu_file_get(earlier);
	return sfu_known_find(inode, &identity) ?:
		       sfu_known_create(inode, &identity, NULL, path_of(open_file), uid) ?: ERR_PTR(-ENOMEM);
}

struct sfu_file *sfu_recognise(const struct vm_area_struct *vma, struct sfu_file *earlier,
			       kuid_t uid)
{
	struct sfu_file *file;

	if (!sfu_may_have_file(vma))
		return NULL;
	mutex_lock(&sfu_files_lock);
	file = vma->vm_file ? recognise_file(vma->vm_file, earlier, uid) : recognise_vdso(vma);
	mutex_unlock(&sfu_files_lock);
	return file;
}

void sfu_recognise_exit(void)
{
	if (vdso)
		sfu_file_put(vdso);
}
