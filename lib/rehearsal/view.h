/* SPDX-License-Identifier: Apache-2.0 */
/* Serves the tree as a FUSE file system. */
#pragma once

#include "rehearsal/tree.h"

/* FD is a /dev/fuse that is mounted already. Returns when the mount is gone. */
void view_serve(struct node *root, int fd);
