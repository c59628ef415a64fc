/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Puts the Python hook on a task's PYTHONPATH, for the subjects before it that have asked for that
 * in the verdict's plan. It also says where the hook's files go.
 */
#pragma once

#include "subjects/subject.h"

extern const struct subject hook_subject;

#define HOOK_INSTALLED PKGDATADIR "/python"

#define OPTION_HOOK_DIR "train-profile-dir"
#define HOOK_ENV_TRACES "TRAINRIG_PROFILE_DIR"

/* What trainrig put on PYTHONPATH, so that it can take exactly that off again. It may be empty. */
#define HOOK_ENV_ADDED "TRAINRIG_PROFILE_HOOK"

/* Fills in where PLAN's files go, with strings in ARENA. */
void hook_locate(const struct facts *facts, struct hook_plan *plan, struct arena *arena);

/* The directory for the job's traces, in ARENA. */
const char *hook_trace_directory(const struct facts *facts, struct arena *arena);

/* What the names of a step's files start with, in ARENA. STEM is a plan's. */
const char *hook_step_prefix(const char *stem, uint32_t job_id, uint32_t step_id,
			     struct arena *arena);
