/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/events.h"

#include <inttypes.h>

#include "subjects/gpu/signs.h"
#include "subjects/gpu/xids.h"

/* A shorter slowdown costs a job nothing that anyone would see. */
#define SLOWED_MIN_MS 1000

/* A counter that is unknown at either end, or was reset, shows no rise. */
static uint64_t rise(struct counter before, struct counter now)
{
	return before.known && now.known && now.value > before.value ? now.value - before.value : 0;
}

static void check_counters(const struct gpu *before, const struct gpu *now, const char *node,
			   struct findings *out)
{
	const uint64_t errors = rise(before->ecc_errors, now->ecc_errors);
	const uint64_t slowed_ms = rise(before->slowed_ms, now->slowed_ms);

	if (errors) {
		gpu_finding_add(out, GPU_RULE_ECC, node, before,
				"had %" PRIu64 " uncorrectable ECC error%s during the job", errors,
				plural(errors));
		gpu_blame_node(node, out);
	}
	if (slowed_ms >= SLOWED_MIN_MS) {
		gpu_finding_add(out, GPU_RULE_SLOWDOWN, node, before,
				"was slowed by its hardware, for heat or power, for %" PRIu64
				" s of the job",
				slowed_ms / 1000);
		gpu_blame_node(node, out);
	}
}

/* The job was told at its start of a fault that was there then. */
static void check_new_faults(const struct gpu_report *before, int was, const struct gpu_report *now,
			     int is, const char *node, struct findings *out)
{
	for (const struct gpu_sign *sign = now->signs; sign < now->signs + now->sign_count;
	     sign++) {
		const struct gpu_symptom_row *row = &gpu_symptoms[sign->symptom];

		if (sign->gpu != is || !gpu_sign_proves_fault(sign) ||
		    gpu_report_find(before, was, sign->symptom))
			continue;
		gpu_finding_add(out, row->rule, node, &before->gpus[was],
				"%s, which began during the job%s%s", row->words,
				sign->detail[0] ? ": " : "", sign->detail);
		gpu_blame_node(node, out);
	}
}

/* InfiniBand's own counter has eight bits, and stays at its top until an admin resets it. */
static uint64_t count_downs(const struct rdma_port *was, const struct rdma_port *is)
{
	const uint64_t downs = rise(was->downs, is->downs);
	const uint64_t carrier_downs = rise(was->carrier_downs, is->carrier_downs);

	return is->downs.value == RDMA_DOWNS_MAX && carrier_downs > downs ? carrier_downs : downs;
}

static void check_ports(const struct gpu_report *before, const struct gpu_report *now,
			const char *node, struct findings *out)
{
	struct text list = { 0 };

	for (const struct rdma_port *was = before->ports; was < before->ports + before->port_count;
	     was++) {
		for (const struct rdma_port *is = now->ports; is < now->ports + now->port_count;
		     is++) {
			const uint64_t downs = count_downs(was, is);

			if (!was->is_up || !streq(was->name, is->name) || (!downs && is->is_up))
				continue;
			text_separate(&list, ", ");
			text_printf(&list, "%s went down", is->name);
			if (downs > 1)
				text_printf(&list, " %" PRIu64 " times", downs);
		}
	}
	if (list.length) {
		gpu_finding_add(out, GPU_RULE_RDMA, node, NULL,
				"lost an RDMA link during the job: %s", text_string(&list));
		gpu_blame_node(node, out);
	}
	text_free(&list);
}

void gpu_judge_events(const struct facts *facts, struct findings *out)
{
	const struct gpu_report *before = facts->exit_facts.before, *now = facts->gpus.report;
	const char *node = facts->allocation.node;

	if (!before)
		return;
	out->basis.evidence = EVIDENCE_NODE;
	for (int was = 0; (size_t)was < before->count; was++) {
		const struct gpu *gpu = &before->gpus[was];

		if (facts->exit_facts.kernel)
			gpu_judge_xids(facts, gpu, out);
		for (int is = 0; now && (size_t)is < now->count; is++) {
			if (!streq(nonempty(gpu->uuid), now->gpus[is].uuid))
				continue;
			check_counters(gpu, &now->gpus[is], node, out);
			check_new_faults(before, was, now, is, node, out);
		}
	}
	if (facts->exit_facts.kernel)
		gpu_judge_xids(facts, NULL, out);
	if (now && gpu_job_spans_nodes(facts))
		check_ports(before, now, node, out);
}
