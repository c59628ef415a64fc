/* SPDX-License-Identifier: Apache-2.0 */
/* Looks at a directory that a user names, which may be on a mount that never answers. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct directory_probe {
	dev_t device;
	ino_t inode;	    /* 0 if it is missing, or gave no answer */
	bool is_silent;	    /* it gave no answer in time */
	struct error error; /* empty if it can be written */
};

/* In a child with a deadline, as the caller's effective user. It is made first if it MAY_BE_MADE.
 */
struct directory_probe directory_probe(const char *path, bool may_be_made);
