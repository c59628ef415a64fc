/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A copy-on-write tree of all files. This is the only code in the sandbox's server that touches a
 * real file of the job's, and it only calls lstat, access, readlink, opendir, statvfs and open for
 * reading. Changes stay in memory. Calls that return an int return 0 or an errno.
 */
#pragma once

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/util.h"

/* Neither nodes nor entries are ever freed, so their addresses serve as the kernel's handles. */
struct node {
	/* The real file is `name` in the real `parent`, or with no parent is at the path `name`. */
	const struct node *parent;
	const char *name;   /* NULL if the job made the node */
	const char *target; /* of a link that the job made */
	struct entry *entries;
	off_t size;
	off_t base; /* this many bytes are the real file's, and the rest are stored */
	struct timespec mtime;
	dev_t device;
	mode_t mode;
	uint32_t number, links, opens;
	uint32_t slot; /* its place in the store; 0 until it is written */
	int fd;
	bool is_mine, has_own_mode, is_listed, has_no_stand_ins;
};

struct entry {
	const struct node *directory;
	struct node *node; /* NULL until it is looked up */
	struct entry *next_in_bucket, *next;
	unsigned char type; /* as readdir gives it */
	bool is_gone;
	char name[];
};

/* Says which real file takes the place of NAME, whose real mode is MODE; NULL for none. */
typedef const char *substitute_fn(const char *name, mode_t mode);

/* SITE_HOOK is a real .pth file, which appears in every site-packages. Returns the root. */
struct node *tree_open(substitute_fn *substitute, const char *site_hook);

/* Each puts something at the absolute PATH, whatever the permissions, and makes its parents. */
void tree_graft(const char *path, const char *real);
void tree_graft_text(const char *path, struct span text, mode_t mode);
void tree_graft_directory(const char *path);

int tree_find(struct node *directory, const char *name, struct node **found);

/* MASK is as for access(). */
int tree_allows(const struct node *node, int mask);

/* Completes the directory's `entries`. */
int tree_list(struct node *directory);

int tree_make(struct node *directory, const char *name, mode_t mode, const char *target,
	      struct node **made);
int tree_link(struct node *node, struct node *directory, const char *name);
int tree_remove(struct node *directory, const char *name);
int tree_rename(struct node *from, const char *name, struct node *to, const char *new_name);

/* TARGET has room for PATH_MAX bytes. */
int tree_read_link(const struct node *node, char *target);
int tree_statvfs(const struct node *node, struct statvfs *out);

/* A file is read and written between these two. */
void tree_hold(struct node *node);
void tree_release(struct node *node);

/* SIZE becomes the count of the bytes that were read. */
int tree_read(struct node *node, char *bytes, size_t *size, off_t offset);
int tree_write(struct node *node, const char *bytes, size_t size, off_t offset);
int tree_truncate(struct node *node, off_t size);
