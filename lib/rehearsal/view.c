/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/view.h"

#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "rehearsal/kit.h"

/* Only the job changes the view, so the kernel may keep all that it is told. */
#define CACHE_SECONDS 86400.0

/* The kernel adds this to the flags of an open() for execve(). */
#define OPEN_FOR_EXEC 040

static struct node *root;
static uid_t uid;
static gid_t gid;
static char buffer[1 << 20];

static void *pointer_of(uint64_t handle)
{
	return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static struct node *node_of(fuse_ino_t id)
{
	return id == FUSE_ROOT_ID ? root : pointer_of(id);
}

/* The kernel refuses to write a file whose owner the namespace lacks, so all are the user's. */
static struct stat stat_of(const struct node *node)
{
	return (struct stat){ .st_ino = node->number,
			      .st_mode = node->mode,
			      .st_nlink = S_ISDIR(node->mode) ? node->links != 0 : node->links,
			      .st_uid = uid,
			      .st_gid = gid,
			      .st_size = node->size,
			      .st_blksize = 1 << 17,
			      .st_blocks = (node->size + 511) / 512,
			      .st_atim = node->mtime,
			      .st_mtim = node->mtime,
			      .st_ctim = node->mtime };
}

/* With no node, it tells the kernel that the name is absent. */
static struct fuse_entry_param entry_of(const struct node *node)
{
	struct fuse_entry_param entry = { .ino = (uintptr_t)node,
					  .attr_timeout = CACHE_SECONDS,
					  .entry_timeout = CACHE_SECONDS };

	if (node)
		entry.attr = stat_of(node);
	return entry;
}

static void reply_entry(fuse_req_t request, int failed, const struct node *node)
{
	const struct fuse_entry_param entry = entry_of(node);

	if (failed)
		fuse_reply_err(request, failed);
	else
		fuse_reply_entry(request, &entry);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct node *node;
	const int failed = tree_find(node_of(parent), name, &node);

	reply_entry(request, failed == ENOENT ? 0 : failed, node);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	const struct stat info = stat_of(node_of(id));

	(void)file;
	fuse_reply_attr(request, &info, CACHE_SECONDS);
}

static int set_attributes(struct node *node, const struct stat *wanted, int which, bool is_open)
{
	const bool sets_size = which & FUSE_SET_ATTR_SIZE, sets_time = which & FUSE_SET_ATTR_MTIME;
	int failed;

	if (!node->is_mine && (which & FUSE_SET_ATTR_MODE ||
			       (sets_time && !sets_size && !(which & FUSE_SET_ATTR_MTIME_NOW))))
		return EPERM;
	if (!is_open && (sets_size || (sets_time && !node->is_mine)) &&
	    (failed = tree_allows(node, W_OK)))
		return failed;
	if (sets_size && (failed = tree_truncate(node, wanted->st_size)))
		return failed;
	if (which & FUSE_SET_ATTR_MODE) {
		node->mode = (node->mode & S_IFMT) | (wanted->st_mode & ALLPERMS);
		node->has_own_mode = true;
	}
	if (sets_time)
		node->mtime = wanted->st_mtim;
	return 0;
}

static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
		       struct fuse_file_info *file)
{
	const int failed = set_attributes(node_of(id), wanted, which, file != NULL);

	if (failed)
		fuse_reply_err(request, failed);
	else
		on_getattr(request, id, file);
}

static void on_access(fuse_req_t request, fuse_ino_t id, int mask)
{
	fuse_reply_err(request, tree_allows(node_of(id), mask));
}

static void on_readlink(fuse_req_t request, fuse_ino_t id)
{
	const int failed = tree_read_link(node_of(id), buffer);

	if (failed)
		fuse_reply_err(request, failed);
	else
		fuse_reply_readlink(request, buffer);
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		 const char *target)
{
	struct node *node = NULL;
	const int failed = tree_make(node_of(parent), name, mode, target, &node);

	reply_entry(request, failed, node);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		     dev_t device)
{
	(void)device;
	make(request, parent, name, mode, NULL);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode)
{
	make(request, parent, name, mode | S_IFDIR, NULL);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
	make(request, parent, name, S_IFLNK | 0777, target);
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
		      struct fuse_file_info *file)
{
	struct node *node = NULL;
	const int failed = tree_make(node_of(parent), name, mode, NULL, &node);
	const struct fuse_entry_param entry = entry_of(node);

	if (failed) {
		fuse_reply_err(request, failed);
		return;
	}
	tree_hold(node);
	fuse_reply_create(request, &entry, file);
}

static void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name)
{
	reply_entry(request, tree_link(node_of(id), node_of(parent), name), node_of(id));
}

static void on_remove(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	fuse_reply_err(request, tree_remove(node_of(parent), name));
}

/* The kernel has seen to RENAME_NOREPLACE already. */
static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name,
		      fuse_ino_t new_parent, const char *new_name, unsigned flags)
{
	fuse_reply_err(request,
		       flags & ~(unsigned)RENAME_NOREPLACE
			       ? EINVAL
			       : tree_rename(node_of(parent), name, node_of(new_parent), new_name));
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	static const int masks[] = { R_OK, W_OK, R_OK | W_OK, R_OK | W_OK };
	struct node *node = node_of(id);
	const bool truncates = file->flags & O_TRUNC;
	const int mask = file->flags & OPEN_FOR_EXEC ? X_OK : masks[file->flags & O_ACCMODE];
	int failed = tree_allows(node, truncates ? mask | W_OK : mask);

	if (failed || (truncates && (failed = tree_truncate(node, 0)))) {
		fuse_reply_err(request, failed);
		return;
	}
	tree_hold(node);
	file->keep_cache = true;
	fuse_reply_open(request, file);
}

static void on_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	(void)file;
	tree_release(node_of(id));
	fuse_reply_err(request, 0);
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	const int failed =
		size > sizeof(buffer) ? EIO : tree_read(node_of(id), buffer, &size, offset);

	(void)file;
	if (failed)
		fuse_reply_err(request, failed);
	else
		fuse_reply_buf(request, buffer, size);
}

static void on_write(fuse_req_t request, fuse_ino_t id, const char *bytes, size_t size,
		     off_t offset, struct fuse_file_info *file)
{
	const int failed = tree_write(node_of(id), bytes, size, offset);

	(void)file;
	if (failed)
		fuse_reply_err(request, failed);
	else
		fuse_reply_write(request, size);
}

static void on_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	int failed = tree_allows(node_of(id), R_OK);

	if (failed || (failed = tree_list(node_of(id))))
		fuse_reply_err(request, failed);
	else
		fuse_reply_open(request, file);
}

/* Returns false if the reply is full. */
static bool add_name(fuse_req_t request, const char *name, const struct stat *info, off_t offset,
		     size_t size, size_t *used)
{
	const size_t length =
		fuse_add_direntry(request, buffer + *used, size - *used, name, info, offset);

	if (length > size - *used)
		return false;
	*used += length;
	return true;
}

/* An offset is 1 or 2 after the dots, and then the address of the entry that was last sent. */
static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
		       struct fuse_file_info *file)
{
	const struct entry *entry = offset > 2
					    ? ((struct entry *)pointer_of((uint64_t)offset))->next
					    : node_of(id)->entries;
	const struct stat self = stat_of(node_of(id));
	size_t used = 0;

	(void)file;
	size = size < sizeof(buffer) ? size : sizeof(buffer);
	for (; offset < 2; offset++)
		add_name(request, offset ? ".." : ".", &self, offset + 1, size, &used);
	for (; entry; entry = entry->next) {
		const struct stat info = { .st_ino = entry->node ? entry->node->number : UINT32_MAX,
					   .st_mode = entry->node ? entry->node->mode
								  : (mode_t)DTTOIF(entry->type) };

		if (!entry->is_gone &&
		    !add_name(request, entry->name, &info, (off_t)(uintptr_t)entry, size, &used))
			break;
	}
	fuse_reply_buf(request, buffer, used);
}

static void on_statfs(fuse_req_t request, fuse_ino_t id)
{
	struct statvfs info;
	const int failed = tree_statvfs(node_of(id), &info);

	if (failed)
		fuse_reply_err(request, failed);
	else
		fuse_reply_statfs(request, &info);
}

void view_serve(struct node *tree, int fd)
{
	static const struct fuse_lowlevel_ops operations = {
		.lookup = on_lookup,
		.getattr = on_getattr,
		.setattr = on_setattr,
		.access = on_access,
		.readlink = on_readlink,
		.mknod = on_mknod,
		.mkdir = on_mkdir,
		.symlink = on_symlink,
		.create = on_create,
		.link = on_link,
		.unlink = on_remove,
		.rmdir = on_remove,
		.rename = on_rename,
		.open = on_open,
		.release = on_release,
		.read = on_read,
		.write = on_write,
		.opendir = on_opendir,
		.readdir = on_readdir,
		.statfs = on_statfs,
	};
	char name[] = "sandbox", *words[] = { name, NULL }, mounted[32];
	struct fuse_args args = FUSE_ARGS_INIT(1, words);
	struct fuse_session *session =
		fuse_session_new(&args, &operations, sizeof(operations), NULL);

	root = tree;
	uid = geteuid();
	gid = getegid();
	snprintf(mounted, sizeof(mounted), "/dev/fd/%d", fd);
	if (!session || fuse_session_mount(session, mounted) < 0)
		event_exit(EVENT_TROUBLE, "libfuse does not take the mount");
	fuse_session_loop(session);
}
