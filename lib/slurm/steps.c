/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/steps.h"

#include "slurm/job_env.h"
#include "slurm/job_size.h"

/* srun shows the job's --gpus and --gpus-per-node as its own, and hides the job's --gres. */
static void use_own_request(char *const *env, const struct request *jobs, struct facts *job)
{
	struct request *request = &job->request;

	request->node_limit = env_count(env, "SLURM_JOB_NUM_NODES");
	request_set(request, RESOURCE_EXCLUSIVE, NULL, NULL); /* in a step, it is about CPUs */
	if (request->value[RESOURCE_NODELIST])
		request_set(request, RESOURCE_NODES, NULL, NULL);
	if (streq(request->value[RESOURCE_GPUS], env_get(env, "SLURM_GPUS")) &&
	    request_count(request, RESOURCE_NODES) != request->node_limit)
		request->unknown = true;
	if (!request->value[RESOURCE_GRES] && !job_size_of(request, 0).has_gpus)
		request_set(request, RESOURCE_GRES, jobs->value[RESOURCE_GRES], NULL);
}

/* A job submitted from a heterogeneous one inherits its SLURM_HET_* variables, but not its id. */
static bool is_heterogeneous_job(char *const *env)
{
	return env_get(env, "SLURM_HET_SIZE") &&
	       streq(env_get(env, "SLURM_JOB_ID"), env_get(env, "SLURM_JOB_ID_HET_GROUP_0"));
}

/* World, dp, accumulation and memory were true of the job's world, and need not be of the step's.
 */
static void inherit_options(char *const *env, bool has_own_layout, struct facts *job)
{
	const bool has_own_config = options_get(&job->options, "train-config");
	struct options jobs = { 0 };

	job_env_read_options(env, &jobs);
	if (has_own_layout) {
		FOR_EACH_FIGURE(figure, FIGURE(WORLD) | FIGURE(DP) | FIGURE(GRAD_ACCUM))
			options_set(&jobs, figure_table[figure].option, NULL);
		options_set(&jobs, OPTION_MEMORY, NULL);
	}
	options_take(&jobs, &job->options);
	options_free(&job->options);
	job->options = jobs;
	if (has_own_config)
		return;
	job_env_read_config(env, job);
	if (has_own_layout && job->script.configs)
		job->script.configs->figures[FIGURE_GRAD_ACCUM].number = 0;
}

bool steps_env_is_of(char *const *env, uint64_t job_id)
{
	struct request carried = { 0 };
	bool is_of_another;

	request_decode(env_get(env, JOB_ENV_REQUEST), &carried);
	is_of_another = job_id != env_count(env, "SLURM_JOB_ID") ||
			(carried.job_id && carried.job_id != job_id);
	request_free(&carried);
	return !is_of_another;
}

void steps_inherit(char *const *env, struct facts *job)
{
	const bool has_own_layout = facts_declare_layout(job);
	struct request jobs = { 0 };

	job->is_step = true;
	job->decided = !job->options.count;
	inherit_options(env, has_own_layout, job);
	request_decode(env_get(env, JOB_ENV_REQUEST), &jobs);
	if (has_own_layout || !env_get(env, JOB_ENV_REQUEST)) {
		use_own_request(env, &jobs, job);
	} else {
		request_free(&job->request);
		request_copy(&job->request, &jobs);
		if (!job->request.allocated_nodes)
			job->request.allocated_nodes = env_count(env, "SLURM_JOB_NUM_NODES");
	}
	job->request.started &= job->decided;
	job->request.heterogeneous |= is_heterogeneous_job(env);
	request_set(&job->request, RESOURCE_QOS, env_get(env, "SLURM_JOB_QOS"), NULL);
	request_set(&job->request, RESOURCE_PARTITION, env_get(env, "SLURM_JOB_PARTITION"), NULL);
	request_set(&job->request, RESOURCE_ACCOUNT, env_get(env, "SLURM_JOB_ACCOUNT"), NULL);
	request_free(&jobs);
}

/*
 * For a job whose client told trainrig nothing. Slurm's variables may be those of the job that
 * submitted this one, so they count only if they give every node the GPUs that are HERE.
 */
static void request_from_slurm(char *const *env, bool batch, uint64_t here, struct request *request)
{
	const uint64_t nodes = env_count(env, "SLURM_JOB_NUM_NODES");
	struct request said = { .allocated_nodes = nodes };
	struct job_size size;

	request_set(&said, RESOURCE_GPUS, env_get(env, "SLURM_GPUS"), NULL);
	request_set(&said, RESOURCE_GPUS_PER_NODE, env_get(env, "SLURM_GPUS_PER_NODE"), NULL);
	if (batch) { /* in a step, these are the step's */
		request_set(&said, RESOURCE_GPUS_PER_TASK, env_get(env, "SLURM_GPUS_PER_TASK"),
			    NULL);
		request_set(&said, RESOURCE_TRES_PER_TASK, env_get(env, "SLURM_TRES_PER_TASK"),
			    NULL);
		request_set(&said, RESOURCE_NTASKS, env_get(env, "SLURM_NTASKS"), NULL);
	}
	size = job_size_of(&said, 0);
	said.allocated_nodes = 0;
	if (here && job_size_gpus(&size) == times(nodes, here))
		request_copy(request, &said);
	else
		request->unknown = here > 0;
	request_free(&said);
}

/* scontrol can take nodes from a running job, and then its totals no longer hold. */
static bool follow_shrunken_job(char *const *env, struct request *request)
{
	const uint64_t nodes = env_count(env, "SLURM_JOB_NUM_NODES");

	if (!nodes || nodes >= request->allocated_nodes)
		return false;
	request->allocated_nodes = nodes;
	request->unknown |= !job_size_of(request, 0).per_node;
	request_set(request, RESOURCE_GPUS, NULL, NULL);
	request_set(request, RESOURCE_NTASKS, NULL, NULL);
	return true;
}

/* What a node sees says more than what the partition did. Its other nodes are known only by that.
 */
static void follow_larger_allocation(uint64_t here, struct request *request)
{
	const uint64_t asked = job_size_of(request, 0).per_node;

	request->whole_nodes |=
		(asked && here > asked) ||
		(here && request->value[RESOURCE_EXCLUSIVE] && request->allocated_nodes == 1);
	if (request->allocated_nodes == 1)
		request->whole_gpus = here;
	else if (here != request->whole_gpus)
		request->whole_gpus = 0;
}

/*
 * A step with no request of its own takes the job's. Slurm names every uneven kind of request in
 * the environment, and gives such a step none of an exclusive job's GPUs, so what remains is
 * --gres.
 */
static bool step_is_even(char *const *env, const struct request *request)
{
	static const char *const uneven[] = { "SLURM_GPUS", "SLURM_GPUS_PER_TASK",
					      "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU",
					      "SLURM_NTASKS_PER_TRES" };
	const char *per_task = env_get(env, "SLURM_TRES_PER_TASK");

	for (size_t i = 0; i < COUNT_OF(uneven); i++)
		if (env_get(env, uneven[i]))
			return false;
	return !request->heterogeneous && job_size_of(request, 0).no_gpus &&
	       !(per_task && strstr(per_task, "gpu"));
}

/* True if the client could read nothing of the request. */
static bool is_blank(const struct request *request)
{
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (request->value[resource])
			return false;
	return request->unknown && !request->allocated_nodes && !request->heterogeneous;
}

/*
 * scontrol or a site's filter may have changed the request since it was submitted. Fewer GPUs prove
 * that. More don't: a partition that gives whole nodes looks the same.
 */
static void follow_smaller_allocation(uint64_t here, struct request *request)
{
	if (!here || here >= job_size_of(request, 0).per_node)
		return;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (resource_table[resource].syntax == SYNTAX_GPUS ||
		    resource_table[resource].syntax == SYNTAX_GRES)
			request_set(request, resource, NULL, NULL);
	request->allocated_per_node = here;
}

void steps_resolve(char *const *env, uint64_t step_nodes, struct facts *job)
{
	const char *carried = env_get(env, JOB_ENV_REQUEST);
	uint64_t here = env_count(env, "SLURM_GPUS_ON_NODE");
	bool is_whole_job = !step_nodes || step_nodes == env_count(env, "SLURM_JOB_NUM_NODES");
	struct request *request = &job->request;

	job->is_step = step_nodes != 0;
	job->step_gpus = step_nodes ? here : 0;
	request_decode(carried, request);
	if (!carried || (is_whole_job && is_blank(request))) {
		request_free(request);
		request_from_slurm(env, !step_nodes, here, request);
		carried = NULL;
	}
	if (!step_nodes) /* for a step, srun has said so */
		request->heterogeneous |= is_heterogeneous_job(env);
	else if (!carried)
		request->heterogeneous |= env_get(env, "SLURM_HET_SIZE") != NULL;
	if (request->allocated_nodes) { /* resolved by an enclosing step */
		if (follow_shrunken_job(env, request))
			job->caveat = "the job has lost nodes since it started";
		else
			job->decided = request->started;

		return;
	}
	request->allocated_nodes =
		carried && step_nodes ? step_nodes : env_count(env, "SLURM_JOB_NUM_NODES");
	if (request->allocated_nodes == 1 || (carried && step_nodes && step_is_even(env, request)))
		request->allocated_per_node = here;
	if (carried || !step_nodes) {
		follow_smaller_allocation(here, request);
		follow_larger_allocation(here, request);
	}
}
