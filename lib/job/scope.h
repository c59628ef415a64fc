/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_JOB_SCOPE_H
#define TRAINRIG_JOB_SCOPE_H

#include "job/settings.h"

/* One section of a valid policy. Its strings are the policy's, and NULL where it says nothing. */
struct scope {
	const char *partitions, *accounts, *users;
	uint64_t min_gpus;
	const char *values[SETTING_COUNT];
};

#endif
