/* SPDX-License-Identifier: Apache-2.0 */
/* From a report to findings, by the table in symptom.c. Each message starts with the node. */
#pragma once

#include "subjects/gpu/gpu.h"

enum gpu_weight {
	GPU_FAULT,     /* seen by two processes, it proves the node faulty; seen once, it warns */
	GPU_WEAR,      /* warns; a site that raises its rule makes it a fault */
	GPU_WARNING,   /* never drains, whatever the site says */
	GPU_UNCHECKED, /* the check could not finish, which says nothing about the GPU */
	GPU_ORDINARY,  /* the same, and usual on healthy nodes: told only to those who asked */
};

struct gpu_symptom_row {
	enum gpu_rule rule;
	enum gpu_weight weight;
	const char *words; /* follows "GPU 3" or the node's name */
	bool retried;
	unsigned grace; /* the percentage of the time limit to wait before the retry */
};

extern const struct gpu_symptom_row gpu_symptoms[GPU_SYMPTOM_COUNT];

/*
 * For the site's admins: every sign, with proven faults as refusals. In the prolog a refusal drains
 * the node, so there only those and wear can refuse, and only if the policy DRAINS. It takes no
 * needs, so nothing that a user states can reach a drain.
 */
void gpu_judge_node(const struct facts *facts, bool drains, struct findings *out);

/*
 * For a job's owner. With NEEDS, a proven fault refuses, and so does a need that is unmet or that
 * the report's level should have shown and didn't. With NULL, only proven wrong data refuses.
 * A time-out never does.
 */
void gpu_judge_job(const struct gpu_facts *gpus, const char *node, const struct gpu_needs *needs,
		   struct findings *out);

/* Adds a warning whose words follow the name of GPU, or for NULL that of the node. */
void gpu_finding_add(struct findings *out, enum gpu_rule rule, const char *node,
		     const struct gpu *gpu, const char *format, ...) PRINTF_LIKE(5, 6);

/* Gives the finding that was just added the hint to avoid the node. */
void gpu_blame_node(const char *node, struct findings *out);

bool gpu_sign_proves_fault(const struct gpu_sign *sign);

/* False if part of the check that was asked for could not be done. */
bool gpu_report_is_complete(const struct gpu_report *report);

/* False if it has nothing but what healthy nodes show for every job. */
bool gpu_report_is_notable(const struct gpu_report *report);

/* "3", or "3.1" for GPU 3's second partition. */
struct quoted gpu_label(const struct gpu *gpu);
