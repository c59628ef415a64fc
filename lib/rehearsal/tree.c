/* SPDX-License-Identifier: Apache-2.0 */
#include "rehearsal/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/parse.h"
#include "rehearsal/kit.h"

#define SITE_HOOK_NAME "zz_trainrig_rehearsal.pth"
#define WRITTEN_MAX ((off_t)1 << 30)
#define TREE_BYTES_MAX ((size_t)512 << 20)

/* The store is one sparse file in memory, with a slot of this size for each file that is written.
 */
#define SLOT_SIZE ((off_t)1 << 42)
#define SLOTS_MAX (1U << 20)

static struct entry *buckets[1 << 18];
static struct node *root;
static substitute_fn *substitute;
static const char *site_hook;
static int store;

static void *take(size_t size)
{
	static size_t taken;
	void *memory = (taken += size) < TREE_BYTES_MAX ? calloc(1, size) : NULL;

	if (!memory)
		event_exit(EVENT_STOPPED, "the job has looked at too many files");
	return memory;
}

static const char *copy_of(const char *string)
{
	return memcpy(take(strlen(string) + 1), string, strlen(string) + 1);
}

static void touch(struct node *node)
{
	clock_gettime(CLOCK_REALTIME, &node->mtime);
}

static struct node *new_node(mode_t mode)
{
	static uint32_t count;
	struct node *node = take(sizeof(*node));

	*node = (struct node){ .mode = mode, .number = ++count, .links = 1, .fd = -1 };
	node->is_mine = node->has_own_mode = true;
	touch(node);
	return node;
}

/* A path that is too long comes out empty, which no call finds. */
static const char *real_path(const struct node *parent, const char *name)
{
	static char path[PATH_MAX];
	char *start = path + sizeof(path) - 1;

	for (;; name = parent->name, parent = parent->parent) {
		const size_t length = strlen(name);

		if ((size_t)(start - path) <= length)
			return "";
		/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): it is built from its end. */
		start = memcpy(start - length, name, length);
		if (!parent)
			return start;
		if (parent != root)
			*--start = '/';
	}
}

static const char *path_of(const struct node *node)
{
	return real_path(node->parent, node->name);
}

static struct node *real_node(const struct node *parent, const char *name, const struct stat *info)
{
	struct node *node = new_node(info->st_mode);

	node->parent = parent;
	node->name = name;
	node->size = node->base = info->st_size;
	node->mtime = info->st_mtim;
	node->device = info->st_dev;
	node->links = (uint32_t)info->st_nlink;
	node->is_mine = info->st_uid == geteuid() || geteuid() == 0;
	node->has_own_mode = false;
	return node;
}

/* For trainrig's own files. PATH must last. */
static struct node *installed_node(const char *path)
{
	struct stat info;

	if (stat(path, &info) < 0)
		event_exit(EVENT_TROUBLE, "%s: %s", path, strerror(errno));
	return real_node(NULL, path, &info);
}

static struct entry *entry_of(struct node *directory, const char *name, bool creates)
{
	const size_t length = strlen(name);
	struct entry **bucket =
		&buckets[(hash_bytes(name, length) + directory->number) % COUNT_OF(buckets)];
	struct entry *entry = *bucket;

	while (entry && !(entry->directory == directory && streq(entry->name, name)))
		entry = entry->next_in_bucket;
	if (entry || !creates)
		return entry;
	entry = take(sizeof(*entry) + length + 1);
	*entry = (struct entry){ directory, NULL, *bucket, directory->entries };
	memcpy(entry->name, name, length + 1);
	return *bucket = directory->entries = entry;
}

/* A NULL node removes the name. */
static void put(struct node *directory, const char *name, struct node *node)
{
	struct entry *entry = entry_of(directory, name, true);

	entry->node = node;
	entry->is_gone = !node;
}

static void add_site_hook(struct node *node, const char *name)
{
	if (S_ISDIR(node->mode) && (streq(name, "site-packages") || streq(name, "dist-packages")))
		put(node, SITE_HOOK_NAME, installed_node(site_hook));
}

int tree_allows(const struct node *node, int mask)
{
	if (!node->has_own_mode)
		return access(path_of(node), mask) < 0 ? errno : 0;
	if (geteuid() == 0)
		return mask & X_OK && !S_ISDIR(node->mode) && !(node->mode & 0111) ? EACCES : 0;
	return ((int)(node->mode >> 6) & mask) == mask ? 0 : EACCES;
}

int tree_find(struct node *directory, const char *name, struct node **found)
{
	const char *unmasked = after_prefix(name, REAL_PREFIX), *stand_in;
	struct entry *entry = entry_of(directory, name, false);
	struct stat info;

	*found = NULL;
	if (strlen(name) > NAME_MAX)
		return ENAMETOOLONG;
	if (directory->has_own_mode && tree_allows(directory, X_OK))
		return EACCES;
	if (entry && entry->node) {
		*found = entry->node;
		return 0;
	}
	if ((entry && entry->is_gone) || !directory->name)
		return ENOENT;
	if (unmasked &&
	    (lstat(real_path(directory, unmasked), &info) < 0 || !S_ISDIR(info.st_mode)))
		unmasked = NULL;
	if (!unmasked && lstat(real_path(directory, name), &info) < 0)
		return errno;
	entry = entry_of(directory, name, true);
	stand_in = directory->has_no_stand_ins ? NULL : substitute(name, info.st_mode);
	if (stand_in)
		entry->node = installed_node(stand_in);
	else
		entry->node = real_node(directory,
					entry->name + (unmasked ? strlen(REAL_PREFIX) : 0), &info);
	entry->node->has_no_stand_ins = unmasked != NULL;
	*found = entry->node;
	add_site_hook(*found, name);
	return 0;
}

int tree_list(struct node *directory)
{
	const struct dirent *each;
	DIR *stream;

	if (directory->is_listed || !directory->name)
		return 0;
	if (!(stream = opendir(path_of(directory))))
		return errno;
	while ((each = readdir(stream)))
		if (!streq(each->d_name, ".") && !streq(each->d_name, ".."))
			entry_of(directory, each->d_name, true)->type = each->d_type;
	closedir(stream);
	directory->is_listed = true;
	return 0;
}

static void change(struct node *directory, const char *name, struct node *node)
{
	put(directory, name, node);
	touch(directory);
}

int tree_make(struct node *directory, const char *name, mode_t mode, const char *target,
	      struct node **made)
{
	const int denied = tree_allows(directory, W_OK | X_OK);

	if (denied)
		return denied;
	*made = new_node(mode);
	(*made)->device = directory->device;
	if (target) {
		(*made)->target = copy_of(target);
		(*made)->size = (off_t)strlen(target);
	}
	add_site_hook(*made, name);
	change(directory, name, *made);
	return 0;
}

int tree_link(struct node *node, struct node *directory, const char *name)
{
	const int denied = tree_allows(directory, W_OK | X_OK);

	if (node->device != directory->device)
		return EXDEV;
	if (denied)
		return denied;
	node->links++;
	change(directory, name, node);
	return 0;
}

static int check_removal(const struct node *directory, const struct node *node)
{
	const int denied = tree_allows(directory, W_OK | X_OK);

	if (denied)
		return denied;
	return directory->mode & S_ISVTX && !directory->is_mine && !node->is_mine ? EPERM : 0;
}

static int check_empty(struct node *node)
{
	const int failed = S_ISDIR(node->mode) ? tree_list(node) : 0;

	for (const struct entry *entry = node->entries; entry && !failed; entry = entry->next)
		if (!entry->is_gone && !streq(entry->name, SITE_HOOK_NAME))
			return ENOTEMPTY;
	return failed;
}

static void free_if_unused(struct node *node)
{
	if (!node->links && !node->opens)
		tree_truncate(node, 0);
}

static void drop_link(struct node *node)
{
	node->links = S_ISDIR(node->mode) || !node->links ? 0 : node->links - 1;
	free_if_unused(node);
}

int tree_remove(struct node *directory, const char *name)
{
	struct node *node;
	int failed = tree_find(directory, name, &node);

	if (!node)
		return failed;
	if ((failed = check_removal(directory, node)) || (failed = check_empty(node)))
		return failed;
	change(directory, name, NULL);
	drop_link(node);
	return 0;
}

int tree_rename(struct node *from, const char *name, struct node *to, const char *new_name)
{
	struct node *node, *old;
	int failed = tree_find(from, name, &node);

	if (!node)
		return failed;
	if (from->device != to->device)
		return EXDEV;
	tree_find(to, new_name, &old);
	if ((failed = check_removal(from, node)) ||
	    (failed = old ? check_removal(to, old) : tree_allows(to, W_OK | X_OK)) ||
	    (S_ISDIR(node->mode) && from != to && (failed = tree_allows(node, W_OK))) ||
	    (old && (failed = check_empty(old))))
		return failed;
	change(from, name, NULL);
	change(to, new_name, node);
	if (old)
		drop_link(old);
	return 0;
}

int tree_read_link(const struct node *node, char *target)
{
	const ssize_t length = node->target ? snprintf(target, PATH_MAX, "%s", node->target)
					    : readlink(path_of(node), target, PATH_MAX - 1);

	if (length < 0)
		return errno;
	target[length < PATH_MAX ? length : PATH_MAX - 1] = '\0';
	return 0;
}

int tree_statvfs(const struct node *node, struct statvfs *out)
{
	return statvfs(node->name ? path_of(node) : ".", out) < 0 ? errno : 0;
}

void tree_hold(struct node *node)
{
	node->opens++;
}

void tree_release(struct node *node)
{
	if (--node->opens)
		return;
	if (node->fd >= 0)
		close(node->fd);
	node->fd = -1;
	free_if_unused(node);
}

static ssize_t read_real(struct node *node, char *bytes, size_t size, off_t offset)
{
	if (node->fd < 0)
		node->fd = open(path_of(node), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return node->fd < 0 ? -1 : pread(node->fd, bytes, size, offset);
}

/* How many of the SIZE bytes at OFFSET come before END. */
static size_t part_before(off_t end, size_t size, off_t offset)
{
	if (offset >= end)
		return 0;
	return end - offset < (off_t)size ? (size_t)(end - offset) : size;
}

int tree_read(struct node *node, char *bytes, size_t *size, off_t offset)
{
	const size_t all = part_before(node->size, *size, offset);
	const size_t real = part_before(node->base, all, offset);
	const ssize_t got = real ? read_real(node, bytes, real, offset) : 0;

	if (got < 0)
		return errno;
	/* A file in /sys is shorter than it says. */
	*size = (size_t)got < real ? (size_t)got : all;
	memset(bytes + real, 0, all - real);
	if (node->slot && all > real &&
	    pread(store, bytes + real, all - real, node->slot * SLOT_SIZE + offset + (off_t)real) <
		    0)
		return errno;
	return 0;
}

static void make_room(struct node *node, off_t bytes)
{
	static uint32_t slots;
	struct stat info;

	if (!node->slot)
		node->slot = ++slots;
	if (slots > SLOTS_MAX || fstat(store, &info) < 0 ||
	    info.st_blocks * 512 + bytes > WRITTEN_MAX)
		event_exit(EVENT_STOPPED,
			   "the job writes more than the 1 GiB that a rehearsal holds");
}

int tree_write(struct node *node, const char *bytes, size_t size, off_t offset)
{
	static char block[1 << 17];

	if (offset > SLOT_SIZE - (off_t)size)
		return EFBIG;
	make_room(node, node->base > offset + (off_t)size ? node->base - offset : (off_t)size);
	for (off_t at = offset + (off_t)size; at < node->base; at += (off_t)sizeof(block)) {
		const ssize_t got =
			read_real(node, block, part_before(node->base, sizeof(block), at), at);

		if (got < 0 || pwrite(store, block, (size_t)got, node->slot * SLOT_SIZE + at) < 0)
			return errno;
	}
	if (pwrite(store, bytes, size, node->slot * SLOT_SIZE + offset) < 0)
		return errno;
	if (node->base > offset)
		node->base = offset;
	if (node->size < offset + (off_t)size)
		node->size = offset + (off_t)size;
	touch(node);
	return 0;
}

int tree_truncate(struct node *node, off_t size)
{
	if (size >= SLOT_SIZE)
		return EFBIG;
	if (node->slot && fallocate(store, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				    node->slot * SLOT_SIZE + size, SLOT_SIZE - size) < 0)
		return errno;
	if (node->base > size)
		node->base = size;
	node->size = size;
	touch(node);
	return 0;
}

static void graft(const char *path, struct node *node)
{
	struct node *directory = root, *next;
	char name[NAME_MAX + 1];

	for (;; directory = next) {
		const int length = (int)strcspn(++path, "/");

		snprintf(name, sizeof(name), "%.*s", length, path);
		path += length;
		if (!*path)
			break;
		tree_find(directory, name, &next);
		if (!next || !S_ISDIR(next->mode))
			put(directory, name, next = new_node(S_IFDIR | 0555));
	}
	put(directory, name, node);
}

void tree_graft(const char *path, const char *real)
{
	graft(path, installed_node(real));
}

void tree_graft_text(const char *path, struct span text, mode_t mode)
{
	struct node *node = new_node(S_IFREG | mode);
	const int failed = tree_write(node, text.at, text.length, 0);

	if (failed)
		event_exit(EVENT_TROUBLE, "cannot keep a file in memory: %s", strerror(failed));
	graft(path, node);
}

void tree_graft_directory(const char *path)
{
	graft(path, new_node(S_IFDIR | 0555));
}

struct node *tree_open(substitute_fn *substitute_with, const char *site_hook_path)
{
	substitute = substitute_with;
	site_hook = site_hook_path;
	store = memfd_create("rehearsal", MFD_CLOEXEC);
	if (store < 0)
		event_exit(EVENT_TROUBLE, "cannot keep a file in memory: %s", strerror(errno));
	return root = installed_node("/");
}
