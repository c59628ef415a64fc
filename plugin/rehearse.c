/* SPDX-License-Identifier: Apache-2.0 */
#include "plugin/rehearse.h"

#include <stdlib.h>

#include "plugin/client.h"
#include "plugin/cmdline.h"
#include "plugin/hetjob.h"
#include "subjects/rehearse/rehearse.h"
#include "submit/rehearse.h"

void rehearse_if_asked(const struct plugin_args *args, const struct policy *policy,
		       struct facts *job)
{
	const bool was_heterogeneous = job->request.heterogeneous;
	struct rehearsal_wish wish = { .asks_slurm = true };
	struct settings settings;
	struct cmdline line;
	char *clusters;

	/* A script that submits its own next part has been rehearsed already, and is on a node. */
	if (!options_get(&job->options, OPTION_REHEARSE) || getenv("SLURM_JOB_ID"))
		return;
	evaluate_context(job, policy, &settings);
	line = cmdline_read();
	if (settings.mode != MODE_OFF && line.count) {
		/* sinfo knows only this cluster's nodes. */
		clusters = client_option("clusters");
		wish.asks_slurm = !clusters;
		free(clusters);
		wish.words = line.words + cmdline_operands(&line);
		job->request.heterogeneous |=
			cmdline_has_components(&line) ||
			(wish.words[0] && hetjob_in_script() == COMPONENTS_SEVERAL);
		if (cmdline_has_container(&line))
			request_set(&job->request, RESOURCE_CONTAINER, "", NULL);
		gather_rehearsal(args->helper, policy, &wish, job);
		job->request.heterogeneous = was_heterogeneous;
	}
	cmdline_free(&line);
}
