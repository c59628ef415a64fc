/* SPDX-License-Identifier: Apache-2.0 */
#include "engine/subjects.h"

#include "subjects/alloc/alloc.h"
#include "subjects/apptainer/apptainer.h"
#include "subjects/diagnose/diagnose.h"
#include "subjects/gpu/gpu.h"
#include "subjects/hook/hook.h"
#include "subjects/job/job.h"
#include "subjects/launch/launch.h"
#include "subjects/layout/layout.h"
#include "subjects/memory/memory.h"
#include "subjects/net/net.h"
#include "subjects/profile/profile.h"
#include "subjects/rehearse/rehearse.h"
#include "subjects/rendezvous/rendezvous.h"
#include "subjects/tma/tma.h"

/* Findings of one level are shown in this order. */
const struct subject *const subjects[] = {
	&launch_subject,
	&layout_subject,
	&memory_subject,
	&job_subject,
	&rehearse_subject,
	&alloc_subject,
	&diagnose_subject,
	&profile_subject,
	&hook_subject, /* after those that need it */
	&tma_subject,
	&gpu_subject,
	&rendezvous_subject,
	&net_subject,
	&apptainer_subject, /* last, since it repeats what the others export */
	NULL,
};

const struct option_row *option_at(size_t index)
{
	const size_t place = index < EVERYDAY_OPTIONS ? index + 1 : 0;
	size_t to_skip = place ? 0 : index - EVERYDAY_OPTIONS;

	for (const struct subject *const *subject = subjects; *subject; subject++)
		for (const struct option_row *row = (*subject)->options; row && row->name; row++)
			if (row->help_place == place && to_skip-- == 0)
				return row;
	return NULL;
}

const struct policy_key *key_at(size_t index)
{
	for (const struct policy_key *key = core_keys; key->field.name; key++)
		if (index-- == 0)
			return key;
	for (const struct subject *const *subject = subjects; *subject; subject++)
		for (const struct policy_key *key = (*subject)->keys; key && key->field.name; key++)
			if (index-- == 0)
				return key;
	return NULL;
}

const struct rule *rule_at(size_t index)
{
	for (const struct subject *const *subject = subjects; *subject; subject++)
		for (const struct rule *rule = (*subject)->rules; rule && rule->id; rule++)
			if (index-- == 0)
				return rule;
	return NULL;
}

const struct policy_schema policy_schema = { key_at, rule_at };

void subjects_unexport(char *const *env, struct env_changes *out)
{
	for (const struct subject *const *subject = subjects; *subject; subject++)
		if ((*subject)->unexport)
			(*subject)->unexport(env, out);
}
