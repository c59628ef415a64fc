/* SPDX-License-Identifier: Apache-2.0 */
/* The baseline: trainrig's callbacks, doing nothing. Slurm charges for merely having them. */
#include <slurm/spank.h>

SPANK_PLUGIN(empty, 1)

#define CALLBACK(name)                                                                             \
	spank_f name;                                                                              \
	int name(spank_t spank, int argc, char **argv)                                             \
	{                                                                                          \
		(void)spank, (void)argc, (void)argv;                                               \
		return 0;                                                                          \
	}

CALLBACK(slurm_spank_init)
CALLBACK(slurm_spank_init_post_opt)
CALLBACK(slurm_spank_job_prolog)
CALLBACK(slurm_spank_user_init)
CALLBACK(slurm_spank_task_init)
CALLBACK(slurm_spank_exit)
CALLBACK(slurm_spank_job_epilog)
