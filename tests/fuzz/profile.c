/* SPDX-License-Identifier: Apache-2.0 */
/* Input: the schedule, the ranks and two variables, one to a line, and then shell code. What is
 * exported must parse. */
#include <stdlib.h>

#include "base/parse.h"
#include "subjects/hook/python_path.h"
#include "subjects/profile/profile.h"
#include "subjects/shell_code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *input = strndup((const char *)data, size < VALUE_MAX ? size : VALUE_MAX),
	     *rest = input;
	struct profile_request request = { .world = size % 9, .dir = "/traces" };
	const struct env_change *schedule, *ranks;
	struct env_changes changes = { 0 };
	struct findings findings = { 0 };
	struct text details = { 0 };
	char *env[3] = { 0 };

	request.schedule = strsep(&rest, "\n");
	request.ranks = strsep(&rest, "\n");
	env[0] = strsep(&rest, "\n");
	env[1] = strsep(&rest, "\n");
	python_path_of_user(env, &changes.arena);
	python_path_use(rest);
	shell_code_sets(rest, "A");
	profile_evaluate(&request, &findings, &changes, &details);
	schedule = env_changes_find(&changes, PROFILE_ENV_SCHEDULE);
	ranks = env_changes_find(&changes, PROFILE_ENV_RANKS);
	if (schedule && schedule->value &&
	    (profile_validate_schedule(schedule->value, NULL) < 0 ||
	     profile_validate_ranks(ranks->value, NULL) < 0))
		abort();
	text_free(&details);
	findings_free(&findings);
	env_changes_free(&changes);
	free(input);
	return 0;
}
