/* SPDX-License-Identifier: Apache-2.0 */
/* Looks at what has happened to a job's GPUs since it began: when a task fails, and in the epilog.
 */
#pragma once

#include "engine/evaluate.h"
#include "node/job_record.h"

/*
 * JOB is at one of the END_STAGES. RECORDED is the prolog's record, and OWN what a step
 * found for itself; either may have no report. Fills VERDICT, which the caller frees. If that has
 * findings and the caller is root, the node's passes are voided, and the record is advanced to now,
 * so that nothing is told twice.
 */
void gpu_recheck(const char *helper, const struct policy *policy, const struct facts *job,
		 const struct job_record *recorded, const struct job_record *own,
		 struct verdict *verdict);
