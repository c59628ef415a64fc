/* SPDX-License-Identifier: Apache-2.0 */
/* Anything in a job may write its failure records and its nodes' answers, with any content. */
#include <stdlib.h>

#include "base/record.h"
#include "engine/evaluate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct failure failures[32] = { 0 };
	struct roll roll = { .stall_ms = 300000 };
	struct facts facts = { STAGE_EXIT, .exit_facts.failures = failures,
			       .exit_facts.roll = &roll, .exit_facts.is_running = size % 2 };
	struct span rest = { (const char *)data, size }, kind, body;
	size_t *count = &facts.exit_facts.failure_count;
	struct verdict verdict;

	roll_add(&roll, arena_copy(&facts.script.arena, rest));
	while (*count < COUNT_OF(failures) && record_next(&rest, &kind, &body))
		*count += record_read_named(body, failure_fields, &failures[*count],
					    &facts.script.arena) == 0;
	evaluate(&facts, NULL, &verdict);
	for (size_t i = 0; i < verdict.findings.count; i++)
		if (verdict_refuses(&verdict) || strchr(verdict.findings.items[i].message, '\n'))
			abort();
	verdict_free(&verdict);
	facts_free(&facts);
	roll_free(&roll);
	return 0;
}
