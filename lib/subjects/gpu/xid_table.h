/* SPDX-License-Identifier: Apache-2.0 */
/* What each Xid means, and what it points to. */
#pragma once

/* In rising order of weight: of several Xids, the heaviest decides. */
enum blame {
	BLAME_EARLIER, /* it only follows something else, which may be a mere kill */
	BLAME_PROGRAM,
	BLAME_NOBODY,	/* the evidence doesn't say */
	BLAME_HARDWARE, /* an error that the GPU contained, and can go on after */
	BLAME_GPU,
	BLAME_SHARED, /* a fault that can stop the node's other GPUs too */
};

struct xid_row {
	unsigned number;
	enum blame blame;
	const char *meaning; /* NULL for a number that the catalogue has no use for */
};

struct xid_row xid_row_of(unsigned number);
