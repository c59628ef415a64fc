/* SPDX-License-Identifier: Apache-2.0 */
#include "job/evaluate.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct site site;
	struct job job = { .site = &site };
	struct verdict verdict;

	site_parse("fuzz", (struct span){ data, size }, &site);
	shape_decode("nodes=3;gres=gpu:8", &job.shape);
	options_set(&job.options, FIGURE_TP, "16");
	evaluate(&job, &verdict);
	verdict_free(&verdict);
	job_free(&job);
	site_close(&site);
	return 0;
}
