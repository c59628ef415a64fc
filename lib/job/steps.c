/* SPDX-License-Identifier: Apache-2.0 */
#include "job/steps.h"

#include "job/carried.h"
#include "job/world.h"

uint64_t steps_env_count(char *const *env, const char *name)
{
	uint64_t count = 0;

	parse_number(span_of(env_get(env, name)), 0, UINT32_MAX, &count, NULL);
	return count;
}

/* srun shows the job's --gpus and --gpus-per-node as its own, and hides the job's --gres. */
static void own_shape(char *const *env, const struct shape *jobs, struct job *job)
{
	struct shape *shape = &job->shape;

	shape->node_limit = steps_env_count(env, "SLURM_JOB_NUM_NODES");
	shape_set(shape, RESOURCE_EXCLUSIVE, NULL, NULL); /* in a step, it is about CPUs */
	if (shape->value[RESOURCE_NODELIST])
		shape_set(shape, RESOURCE_NODES, NULL, NULL);
	if (streq(shape->value[RESOURCE_GPUS], env_get(env, "SLURM_GPUS")) &&
	    shape_count(shape, RESOURCE_NODES) != shape->node_limit)
		shape->unknown = true;
	if (!shape->value[RESOURCE_GRES] && !extent_of(shape, 0).has_gpus)
		shape_set(shape, RESOURCE_GRES, jobs->value[RESOURCE_GRES], NULL);
}

/* A job submitted from a heterogeneous one inherits its SLURM_HET_* variables, but not its id. */
static bool is_heterogeneous_job(char *const *env)
{
	return env_get(env, "SLURM_HET_SIZE") &&
	       streq(env_get(env, "SLURM_JOB_ID"), env_get(env, "SLURM_JOB_ID_HET_GROUP_0"));
}

void steps_inherit(char *const *env, struct job *job)
{
	/* These were true of the job's world, and need not be of the step's. */
	static const int of_the_whole_job[] = { FIGURE_WORLD, FIGURE_DP, FIGURE_GRAD_ACCUM };
	const unsigned typed = options_given(&job->options);
	const bool has_own_layout = world_is_wanted(job);
	const struct layout own_config = job->config;
	struct shape jobs = { 0 };

	job->is_step = true;
	carried_read(env, job);
	shape_decode(env_get(env, CARRIED_SHAPE), &jobs);
	if (has_own_layout) {
		for (size_t i = 0; i < COUNT_OF(of_the_whole_job); i++)
			if (!(typed & BIT(of_the_whole_job[i])))
				options_set(&job->options, of_the_whole_job[i], NULL);
		job->config.grad_accum = 0;
	}
	if (typed & BIT(OPTION_CONFIG))
		job->config = own_config;
	if (has_own_layout || !env_get(env, CARRIED_SHAPE)) {
		own_shape(env, &jobs, job);
	} else {
		shape_free(&job->shape);
		shape_copy(&job->shape, &jobs);
		if (!job->shape.allocated_nodes)
			job->shape.allocated_nodes = steps_env_count(env, "SLURM_JOB_NUM_NODES");
	}
	job->shape.heterogeneous |= is_heterogeneous_job(env);
	shape_set(&job->shape, RESOURCE_PARTITION, env_get(env, "SLURM_JOB_PARTITION"), NULL);
	shape_set(&job->shape, RESOURCE_ACCOUNT, env_get(env, "SLURM_JOB_ACCOUNT"), NULL);
	shape_free(&jobs);
}

/* For a job whose client told trainrig nothing: what Slurm's own variables say of its request. */
static void shape_from_slurm(char *const *env, bool batch, struct shape *shape)
{
	static const struct {
		const char *variable;
		enum resource resource;
		bool batch_only; /* in a step, these are the step's */
	} sources[] = {
		{ "SLURM_GPUS", RESOURCE_GPUS },
		{ "SLURM_GPUS_PER_NODE", RESOURCE_GPUS_PER_NODE },
		{ "SLURM_GPUS_PER_TASK", RESOURCE_GPUS_PER_TASK, true },
		{ "SLURM_TRES_PER_TASK", RESOURCE_TRES_PER_TASK, true },
		{ "SLURM_NTASKS", RESOURCE_NTASKS, true },
	};

	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (batch || !sources[i].batch_only)
			shape_set(shape, sources[i].resource, env_get(env, sources[i].variable),
				  NULL);
}

/*
 * A step with no request of its own takes the job's. Slurm names every uneven kind of request in
 * the environment, and gives such a step none of an exclusive job's GPUs, so what remains is
 * --gres.
 */
static bool step_is_even(char *const *env, const struct shape *shape)
{
	static const char *const uneven[] = { "SLURM_GPUS", "SLURM_GPUS_PER_TASK",
					      "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU",
					      "SLURM_NTASKS_PER_TRES" };
	const char *per_task = env_get(env, "SLURM_TRES_PER_TASK");

	for (size_t i = 0; i < COUNT_OF(uneven); i++)
		if (env_get(env, uneven[i]))
			return false;
	return !shape->heterogeneous && extent_of(shape, 0).no_gpus &&
	       !(per_task && strstr(per_task, "gpu"));
}

/* True if the client could read nothing of the request. */
static bool is_blank(const struct shape *shape)
{
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		if (shape->value[resource])
			return false;
	return shape->unknown && !shape->allocated_nodes && !shape->heterogeneous;
}

/*
 * scontrol or a site's filter may have changed the request since it was submitted. Fewer GPUs prove
 * that. More don't: a partition that gives whole nodes looks the same.
 */
static void follow_smaller_allocation(uint64_t here, struct shape *shape)
{
	if (!here || here >= extent_of(shape, 0).per_node)
		return;
	for (enum resource resource = RESOURCE_GRES; resource <= RESOURCE_TRES_PER_TASK; resource++)
		shape_set(shape, resource, NULL, NULL);
	shape->allocated_per_node = here;
}

void steps_resolve(char *const *env, uint64_t step_nodes, struct job *job)
{
	const char *carried = env_get(env, CARRIED_SHAPE);
	uint64_t here = steps_env_count(env, "SLURM_GPUS_ON_NODE");
	bool is_whole_job =
		!step_nodes || step_nodes == steps_env_count(env, "SLURM_JOB_NUM_NODES");
	struct shape *shape = &job->shape;

	job->on_node = true;
	job->is_step = step_nodes != 0;
	shape_decode(carried, shape);
	if (!carried || (is_whole_job && is_blank(shape))) {
		shape_free(shape);
		shape_from_slurm(env, !step_nodes, shape);
		carried = NULL;
	}
	if (!step_nodes) /* for a step, srun has said so */
		shape->heterogeneous |= is_heterogeneous_job(env);
	else if (!carried)
		shape->heterogeneous |= env_get(env, "SLURM_HET_SIZE") != NULL;
	if (shape->allocated_nodes)
		return; /* resolved by an enclosing step */
	shape->allocated_nodes =
		carried && step_nodes ? step_nodes : steps_env_count(env, "SLURM_JOB_NUM_NODES");
	if (shape->allocated_nodes == 1 || (carried && step_nodes && step_is_even(env, shape)))
		shape->allocated_per_node = here;
	if (carried || !step_nodes)
		follow_smaller_allocation(here, shape);
}
