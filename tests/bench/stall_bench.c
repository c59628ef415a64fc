/* SPDX-License-Identifier: Apache-2.0 */
/* stall_bench PREFIX NODES: prints the microseconds that it takes to read and judge a roll call. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/record.h"
#include "engine/evaluate.h"
#include "watch/question.h"

#define RANKS_A_NODE 8
#define STUCK 41
#define LIMIT_MS 300000

static void answer(const char *prefix, unsigned node, unsigned nodes)
{
	struct text records = { 0 }, name = { 0 };

	text_printf(&name, "n%u", node);
	record_write_named(NODE_RECORD, node_fields, &(struct node_state){ nodes }, &records);
	for (unsigned rank = node * RANKS_A_NODE; rank < (node + 1) * RANKS_A_NODE; rank++) {
		const struct rank_state state = {
			rank,
			nodes * RANKS_A_NODE,
			.has_joined = true,
			.steps = 5211,
			.groups = rank == STUCK ? "0:9:600000,1:7:600000,2:7:600000"
						: "0:10:600000,1:7:600000,2:7:600000",
			.file = "/home/ada/project/train.py",
			.line = 75,
			.node = text_string(&name),
			.idle_ms = LIMIT_MS,
			.quiet_ms = LIMIT_MS
		};

		record_write_named(RANK_RECORD, rank_fields, &state, &records);
	}
	question_answer(prefix, QUESTION_ROLL, text_string(&name), &records);
	text_free(&records);
	text_free(&name);
}

int main(int argc, char **argv)
{
	const unsigned nodes = argc == 3 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
	struct roll roll = { .stall_ms = LIMIT_MS };
	struct verdict verdict;
	int64_t began;
	bool is_right;

	if (!nodes || question_ask(argv[1], QUESTION_ROLL, NULL) < 0)
		return EXIT_FAILURE;
	for (unsigned node = 0; node < nodes; node++)
		answer(argv[1], node, nodes);
	began = monotonic_us();
	question_collect(argv[1], QUESTION_ROLL, &roll);
	evaluate(&(struct facts){ STAGE_EXIT, .exit_facts.roll = &roll }, NULL, &verdict);
	printf("%" PRId64 "\n", monotonic_us() - began);
	question_withdraw(argv[1], QUESTION_ROLL);
	is_right = verdict.findings.count > 1 &&
		   after_prefix(verdict.findings.items[1].message, "rank 41 on n5 is stuck");
	verdict_free(&verdict);
	roll_free(&roll);
	return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
