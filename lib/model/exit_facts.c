/* SPDX-License-Identifier: Apache-2.0 */
#include "model/exit_facts.h"

static const char *const kind_names[] = { "exception", "lost-peer", "signal", "status",
					  "oom-kill",  "cancel",    NULL };
static const char *const reporter_names[] = { "self", "child", "launcher", "slurm", NULL };
static const char *const role_names[] = { "rank", "script", "inline", NULL };

#define SHORTAGE(name, kind) #name, FIELD_##kind, MEMBER(struct failure, shortage.name)

const struct field failure_fields[] = {
	{ FIELD(struct failure, kind, CHOICE), .choices = kind_names },
	{ FIELD(struct failure, reported_by, CHOICE), .choices = reporter_names },
	{ FIELD(struct failure, time_ms, NUMBER), .max = INT64_MAX },
	{ FIELD(struct failure, node, STRING) },
	{ FIELD(struct failure, local_task, NUMBER) },
	{ FIELD(struct failure, has_rank, FLAG) },
	{ FIELD(struct failure, rank, NUMBER) },
	{ FIELD(struct failure, world, NUMBER) },
	{ FIELD(struct failure, pid, NUMBER) },
	{ FIELD(struct failure, number, NUMBER), .max = 255 },
	{ FIELD(struct failure, exception, STRING) },
	{ FIELD(struct failure, file, STRING) },
	{ FIELD(struct failure, function, STRING) },
	{ FIELD(struct failure, line, NUMBER) },
	{ SHORTAGE(asked, NUMBER), .max = INT64_MAX },
	{ SHORTAGE(gpu, NUMBER) },
	{ SHORTAGE(capacity, NUMBER), .max = INT64_MAX },
	{ SHORTAGE(free, NUMBER), .max = INT64_MAX },
	{ SHORTAGE(held, NUMBER), .max = INT64_MAX },
	{ SHORTAGE(unused, NUMBER), .max = INT64_MAX },
	{ SHORTAGE(expandable, FLAG) },
	{ SHORTAGE(snapshot, STRING) },
	{ FIELD(struct failure, role, CHOICE), .choices = role_names },
	{ FIELD(struct failure, reporter_pid, NUMBER) },
	{ 0 },
};
