/* SPDX-License-Identifier: Apache-2.0 */
/* Reads /dev/kmsg, or a plain file in its format, for Xids and out-of-memory kills. */
#pragma once

#include "model/exit_facts.h"

/*
 * Adds the events from MARK on to OUT, which may be NULL, and returns the mark of the log's end.
 * A mark of 0 is unknown: nothing is added after it, and a log that can't be read gives it.
 */
uint64_t kernel_log_read(const char *path, uint64_t mark, struct kernel_events *out);

static inline uint64_t kernel_log_mark(const char *path)
{
	return kernel_log_read(path, 0, NULL);
}
