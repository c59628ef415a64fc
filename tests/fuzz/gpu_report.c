/* SPDX-License-Identifier: Apache-2.0 */
/* A step's probe runs as its user, so slurmstepd must be able to judge any bytes from it. */
#include <stdlib.h>

#include "subjects/gpu/signs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct gpu_report report, copy;
	const struct gpu_needs needs = { true, true, GPU_TMA_CC, VERSION_OF(12, 4), 1 << 30 };
	struct findings findings = { 0 };
	struct text text = { 0 };

	if (gpu_report_parse((struct span){ (const char *)data, size }, &report, NULL) < 0)
		return 0;
	gpu_judge_job(&(struct gpu_facts){ &report }, "n1", NULL, &findings);
	/* A job that states no need is stopped only by a proven fault. */
	for (size_t i = 0; i < findings.count; i++)
		if (findings.items[i].level == LEVEL_REFUSE && !findings.items[i].proves_fault)
			abort();
	gpu_judge_job(&(struct gpu_facts){ &report }, "n1", &needs, &findings);
	gpu_report_write(&report, &text);
	if (gpu_report_parse(span_of(text.data), &copy, NULL) < 0 || copy.count != report.count ||
	    copy.sign_count != report.sign_count)
		abort();
	findings_free(&findings);
	text_free(&text);
	return 0;
}
