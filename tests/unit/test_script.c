/* SPDX-License-Identifier: Apache-2.0 */
/* Scripts against the launcher and layout rules. Each fault has a twin that must stay silent. */
#include "readers/script.h"
#include "report/print.h"
#include "tests/unit/jobs.h"

#define TWO_NODES "nodes=2 gpus-per-node=8"
#define PER_GPU TWO_NODES " ntasks-per-node=8"
#define TORCHRUN "srun torchrun --nnodes $SLURM_NNODES --nproc_per_node 8 --rdzv_backend c10d "
#define MEGATRON TORCHRUN "pretrain_gpt.py "
#define TP "--tensor-model-parallel-size "
#define PP "--pipeline-model-parallel-size "

static char *const environment[] = { "FROM_SHELL=3", "SLURM_NNODES=77", NULL };

/* REQUEST is long options without their dashes. */
static void make_job(const char *request, struct facts *job)
{
	char *copy = strdup(request), *rest = copy, *value;

	*job = (struct facts){ .env = environment };
	while ((value = strsep(&rest, " ")) && *value) {
		const char *name = strsep(&value, "=");

		if (!after_prefix(name, "train-"))
			assert_int_equal(request_set(&job->request, resource_find(span_of(name)),
						     value ? value : "", NULL),
					 0);
		else
			options_set(&job->options, name, value);
	}
	free(copy);
}

/* Reads SCRIPT, and passes the reading through its records, as a child would. */
static void read_into(const char *script, struct facts *job)
{
	struct script_job call = { "job.sh", job->request, .env = job->env,
				   .has_world = options_get(&job->options, "train-world") };
	struct script_facts reading = { 0 };
	struct text records = { 0 };
	struct verdict so_far;

	evaluate(job, NULL, &so_far);
	call.exports = so_far.env;
	script_read(&call, span_of(script), NULL, &reading);
	script_facts_write(&reading, &records);
	script_facts_parse(span_of(text_string(&records)), &job->script);
	script_facts_free(&reading);
	text_free(&records);
	verdict_free(&so_far);
}

/* RULES are the ids found in the script, in order, less advice on idling; WORDS, unless NULL, must
 * be in the last line. */
static void expect(const char *request, const char *script, const char *rules, const char *words)
{
	struct text ids = { 0 }, last = { 0 };
	struct verdict verdict;
	struct facts job;

	make_job(request, &job);
	read_into(script, &job);
	evaluate(&job, NULL, &verdict);
	for (size_t i = 0; i < verdict.findings.count; i++) {
		if (verdict.findings.items[i].basis.evidence != EVIDENCE_SCRIPT ||
		    after_prefix(verdict.findings.items[i].rule->id, "advice.idle"))
			continue;
		text_separate(&ids, " ");
		text_add(&ids, verdict.findings.items[i].rule->id);
		text_free(&last);
		print_verdict(&(struct verdict){ .findings = { &verdict.findings.items[i], 1 } },
			      &last);
	}
	if (!streq(text_string(&ids), rules))
		fail_msg("%s\nexpected [%s], found [%s]\n%s", script, rules, text_string(&ids),
			 text_string(&last));
	if (words)
		assert_contains(text_string(&last), words);
	text_free(&ids);
	text_free(&last);
	verdict_free(&verdict);
	facts_free(&job);
}

static void silent(const char *request, const char *script)
{
	expect(request, script, "", NULL);
}

TEST(a_launcher_once_per_gpu)
{
	expect(PER_GPU, "\n" TORCHRUN "t.py", "script.launcher",
	       "job.sh:2: srun starts torchrun 8 times on a node, and each starts 8 ranks: 64 for "
	       "8 GPUs");
	expect(PER_GPU, "srun torchrun --nnodes=2 --rdzv-backend=c10d t.py", "script.launcher",
	       "--nnodes=2 has room for 2 of the 16");
	expect(PER_GPU, "srun accelerate launch t.py", "script.launcher",
	       "accelerate launch 8 times");
	expect(PER_GPU, "srun accelerate launch --num_processes 16 t.py", "script.launcher", NULL);
	expect(TWO_NODES " ntasks=16", "srun uv run deepspeed t.py", "script.launcher",
	       "try --ntasks-per-node=1 --ntasks=2");
	expect("nodes=2 exclusive",
	       "srun --ntasks-per-node 4 python -m torch.distributed.run --nproc_per 4 t.py",
	       "script.launcher", "16 in all");
	expect("nodes=1 gres=gpu:2 ntasks-per-gpu=1", "srun vllm serve m --tensor-parallel-size 2",
	       "script.launcher", NULL);

	silent(PER_GPU, "srun -n2 --ntasks-per-node=1 torchrun --nproc_per_node 8 t.py");
	silent(PER_GPU, "srun torchrun --nnodes 16 --nproc_per_node 1 --rdzv_backend c10d t.py");
	silent(TWO_NODES " ntasks-per-node=2",
	       "srun torchrun --standalone --nproc_per_node 4 t.py");
	silent(PER_GPU,
	       "srun bash -c 'CUDA_VISIBLE_DEVICES=$SLURM_LOCALID accelerate launch t.py'");
	silent(PER_GPU,
	       "srun bash -c '[ $SLURM_LOCALID = 0 ] && torchrun --nproc_per_node 8 t.py'");
	silent(PER_GPU, "srun $(options) torchrun --nproc_per_node 8 t.py");
	silent(PER_GPU,
	       "srun apptainer exec x.sif ./first-task.sh torchrun --nproc_per_node 8 t.py");
	silent(PER_GPU, "export SLURM_NTASKS=2\n" TORCHRUN "t.py");
	silent(PER_GPU, "unset SLURM_NTASKS_PER_NODE\n" TORCHRUN "t.py");
	silent(PER_GPU, "srun uv pip install deepspeed torch; echo " TORCHRUN "t.py");
	silent(PER_GPU, "torchrun --nproc_per_node 8 t.py");
}

TEST(more_nodes_or_ranks_than_there_are)
{
	expect(TWO_NODES, "srun torchrun --nnodes 4 --rdzv_backend c10d t.py", "script.nodes",
	       "waits for 4 nodes, but the job has 2; try --nnodes 2, or --nodes=4");
	expect(TWO_NODES, "srun -N1 torchrun --nnodes=2 t.py", "script.nodes",
	       "srun starts it on 1");
	expect(TWO_NODES, "torchrun --nnodes=2 t.py", "script.nodes", "without srun");
	expect(TWO_NODES, "deepspeed --num_nodes 3 t.py", "script.nodes script.arguments",
	       "no hostfile");
	expect("gres=gpu:a100:4", "torchrun --nproc-per-node=8 t.py", "script.processes",
	       "8 ranks on a node with 4 GPUs; try --nproc-per-node=4");
	expect(TWO_NODES, "srun --gres=gpu:2 torchrun --nproc_per_node 8 t.py", "script.processes",
	       NULL);
	expect(TWO_NODES, "accelerate launch --num_processes 24 t.py", "script.processes",
	       "--num_processes 16");

	silent(TWO_NODES, "srun torchrun --nnodes 1:4 --rdzv_backend c10d t.py");
	silent(TWO_NODES, "for n in a b; do srun -N1 -w $n torchrun --nnodes=2 t.py & done; wait");
	silent(TWO_NODES, "ssh -f other ./worker\ntorchrun --nnodes=2 t.py");
	silent(TWO_NODES, "deepspeed --hostfile h --num_nodes 2 t.py");
	silent("gpus-per-node=8", "srun torchrun --nnodes 4 --rdzv_backend c10d t.py");
	silent("nodes=2-4 gpus-per-node=8", "srun torchrun --nnodes 4 --rdzv_backend c10d t.py");
	silent("gres=gpu:2 exclusive", "torchrun --nproc_per_node 8 t.py");
	silent("nodes=1", "torchrun --nproc_per_node 8 t.py");
	silent("gres=gpu:2",
	       "torchrun t.py --nproc_per_node 8; torchrun --nproc_per_node 8 $(more) t.py");
	silent(TWO_NODES, "#SBATCH hetjob\nsrun torchrun --nnodes 4 --nproc_per_node 16 t.py");
}

TEST(more_ranks_than_a_total_of_gpus)
{
	expect("gpus=2", "torchrun --nproc_per_node=4 t.py", "script.processes",
	       "4 ranks in a job with 2 GPUs; try --nproc_per_node=2");
	expect("gpus=2", "srun accelerate launch --num_processes 4 t.py", "script.processes",
	       "try --num_processes 2");
	silent("gpus=2", "#SBATCH hetjob\nsrun torchrun --nproc_per_node=4 t.py");
	silent("gpus=4", "torchrun --nproc_per_node=4 t.py");
	silent("gpus=2 exclusive", "torchrun --nproc_per_node=4 t.py");
}

TEST(each_job_of_an_array_may_be_one_node_of_a_run)
{
	expect("nodes=1", "torchrun --nnodes 4 --node_rank $SLURM_NODEID t.py", "script.nodes",
	       "the job has 1");
	silent("nodes=1", "torchrun --nnodes 4 --node_rank $SLURM_ARRAY_TASK_ID t.py");
	silent("nodes=1", "torchrun --nnodes 2 --node_rank 1 --master_addr other t.py");
}

TEST(ranks_on_the_cpu_need_no_gpu)
{
	expect("gres=gpu:1", "CUDA_VISIBLE_DEVICES=0 torchrun --nproc_per_node 4 t.py",
	       "script.processes", NULL);
	silent("gres=gpu:1", "CUDA_VISIBLE_DEVICES= torchrun --nproc_per_node 4 t.py");
	silent("gres=gpu:1", "export CUDA_VISIBLE_DEVICES=-1; torchrun --nproc_per_node 4 t.py");
	silent("nodes=1 gres=gpu:1", "accelerate launch --cpu --num_processes 4 t.py");
}

TEST(a_rehearsal_needs_no_resources)
{
	expect(TWO_NODES, "srun --ntasks-per-node=8 deepspeed t.py", "script.launcher", NULL);
	silent(TWO_NODES, "srun --ntasks-per-node=8 deepspeed --help");
	expect(TWO_NODES,
	       "torchrun -m torchtitan.train --parallelism.tensor_parallel_degree 8 --comm.mode "
	       "default",
	       "layout.world", NULL);
	silent(TWO_NODES, "torchrun -m torchtitan.train --parallelism.tensor_parallel_degree 8 "
			  "--comm.mode fake_backend");
	silent(TWO_NODES, "torchrun -m torchtitan.train --parallelism.tensor_parallel_degree 8 "
			  "--comm.mode=local_tensor");
}

TEST(one_node_rank_for_all)
{
	expect(TWO_NODES, "srun torchrun --nnodes 2 --node_rank $SLURM_NODEID t.py",
	       "script.node_rank", "all 2 nodes get --node_rank 0");
	expect(TWO_NODES, "srun bash -c \"torchrun --nnodes 2 --node-rank=$SLURM_PROCID t.py\"",
	       "script.node_rank", "--node-rank=$SLURM_NODEID");
	expect(TWO_NODES, "srun torchrun --nnodes 2 t.py", "script.node_rank", "is given none");
	expect(TWO_NODES, "srun accelerate launch --num_machines 2 --machine_rank 0 t.py",
	       "script.node_rank", NULL);

	silent(TWO_NODES, "srun bash -c 'torchrun --nnodes 2 --node_rank $SLURM_NODEID t.py'");
	silent(TWO_NODES, "srun torchrun --nnodes 2 --node_rank 0 --rdzv_backend c10d t.py");
	silent(TWO_NODES, "export PET_RDZV_BACKEND=c10d; srun torchrun --nnodes 2 t.py");
	silent(TWO_NODES,
	       "srun accelerate launch --config_file c --num_machines 2 --machine_rank 0 t.py");
}

TEST(lightning_needs_a_task_for_each_device)
{
	expect("nodes=1 gres=gpu:3", "srun python t.py --trainer.devices 3", "script.tasks",
	       "--trainer.devices is 3, but srun starts 1 task on a node; try --ntasks-per-node=3");
	expect("nodes=1 ntasks=1 ntasks-per-node=2 gres=gpu:2",
	       "srun python t.py trainer.devices=2", "script.tasks", NULL);
	expect("ntasks-per-node=8 gpus-per-task=1", "srun python t.py trainer.devices=8",
	       "script.tasks", "--gpus-per-node=8");
	expect(PER_GPU, "srun python t.py trainer.devices=8 trainer.num_nodes=4", "script.tasks",
	       "trainer.num_nodes is 4, but srun uses 2 nodes");

	silent(PER_GPU, "srun python t.py trainer.devices=8 trainer.num_nodes=$SLURM_NNODES");
	silent("ntasks-per-node=8 gpus-per-task=1 gpu-bind=none",
	       "srun python t.py trainer.devices=8");
	silent("nodes=1 gres=gpu:3 job-name=bash", "srun python t.py trainer.devices=3");
	silent(TWO_NODES, TORCHRUN "t.py trainer.devices=8");
}

TEST(megatron)
{
	expect("nodes=3 gpus-per-node=8", MEGATRON TP "8 " PP "2", "layout.world",
	       "job.sh:1: 24 ranks (3 nodes x 8) do not divide into replicas of 16 (tp 8 x pp 2); "
	       "try --nnodes 2 with --nodes=2, or --nnodes 4 with --nodes=4");
	expect(TWO_NODES, MEGATRON "--global-batch-size=100 --micro-batch-size=2",
	       "batch.divisible", "try --global-batch-size=96");
	expect(PER_GPU, "srun python pretrain_gpt.py " TP "$FROM_SHELL", "layout.world", "(tp 3)");
	expect("gres=gpu:6", "torchrun --nproc_per_node gpu x.py " TP "4", "layout.world",
	       "6 ranks");
	expect("", "python x.py " PP "4 --num-layers 30", "model.layers",
	       "(pp 4); try --pipeline-model-parallel-size 3");
	expect("", "python x.py " PP "4 --num-layers 32 --account-for-loss-in-pipeline-split",
	       "model.layers", "33 layers");
	expect("", "python x.py " PP "4 --num-layers 24 --num-layers-per-virtual-pipeline-stage 4",
	       "model.layers", "try --num-layers-per-virtual-pipeline-stage 3");
	expect(TWO_NODES,
	       MEGATRON PP "4 --num-layers 24 --num-layers-per-virtual-pipeline-stage 3 "
			   "--global-batch-size 24 --micro-batch-size 1",
	       "pipeline.microbatches", NULL);
	expect("", "python x.py " TP "4 --group-query-attention --num-query-groups 6",
	       "model.kv_heads", NULL);
	expect("", "python x.py " TP "2 --num-experts 8 --train-iters 9",
	       "expert.sequence_parallel", NULL);
	expect(TWO_NODES, MEGATRON TP "2 --expert-model-parallel-size 16", "expert.world",
	       "--expert-tensor-parallel-size defaults to tp");
}

TEST(megatrons_escape_hatches)
{
	static const char *const uneven[] = {
		"--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split",
		"--decoder-first-pipeline-num-layers 6",
		"--decoder-last-pipeline-num-layers=6",
		"--pipeline-model-parallel-layout 'Et*6|t*8|t*8|t*8L'",
		"--hybrid-layer-pattern M",
		"--deepspeed",
		"--use-checkpoint-args",
		"--yaml-cfg x.yaml",
		"$(more)",
		"--bf16 $(cat more)",
		"--profile $(more)",
		"--use-foo-config $(more)",
		"--pipeline-model-parallel-size 5",
	};

	for (size_t i = 0; i < COUNT_OF(uneven); i++) {
		char script[256];

		snprintf(script, sizeof(script), "python x.py " PP "4 --num-layers 30 %s",
			 uneven[i]);
		silent("", script);
	}
	silent(TWO_NODES, MEGATRON
	       "--global-batch-size 100 --micro-batch-size 2 --decrease-batch-size-if-needed");
	silent(TWO_NODES,
	       MEGATRON "--global-batch-size 8 --micro-batch-size 1 --ds-sequence-parallel-size 2");
	silent(TWO_NODES, MEGATRON "--global-batch-size 8 --micro-batch-size 1 " TP "$(pick)");
	silent(TWO_NODES,
	       MEGATRON TP "2 --expert-model-parallel-size 16 --expert-tensor-parallel-size 1");
	silent("", "python x.py " TP "4 --num-query-groups 6");
	silent(TWO_NODES, "srun python pretrain_gpt.py " TP "3");
	expect(TWO_NODES, MEGATRON "--context-parallel-size 2 --seq-length 577", "model.seq", NULL);
	silent(TWO_NODES,
	       MEGATRON "--context-parallel-size 2 --seq-length 577 --decoder-seq-length 1024");
	silent(TWO_NODES, "export WORLD_SIZE=2; $(launcher) pretrain_gpt.py " TP "4");
	silent(PER_GPU " export=NONE", "srun python x.py " TP "${FROM_SHELL:-3}");
}

TEST(one_task_is_a_world_only_if_it_trains)
{
	expect("nodes=1 gres=gpu:1", "srun python x.py " TP "8 --train-iters 9", "layout.world",
	       "1 rank");
	silent("nodes=1 gres=gpu:1", "srun python convert.py " TP "8");
	silent("nodes=1 gres=gpu:1", "srun python export.py model.tensor_model_parallel_size=4");
}

TEST(a_hole_in_a_value_hides_nothing_else)
{
	expect(TWO_NODES, MEGATRON "--save $WORK/out --data-path $(cat list) " TP "3",
	       "layout.world", NULL);
	expect(TWO_NODES, "A='" TP "3'; [ -f x ] && A=\"$A --bf16\"; " MEGATRON "$A",
	       "layout.world", NULL);
	silent(TWO_NODES, "A='" TP "3'; [ -f x ] && A=\"$A " TP "2\"; " MEGATRON "$A");
}

TEST(overrides_and_torchtitan)
{
	expect(PER_GPU,
	       "srun python t.py trainer.num_nodes=2 trainer.devices=8 "
	       "++model.tensor_model_parallel_size=3",
	       "layout.world", "or ++model.tensor_model_parallel_size=2");
	expect(TWO_NODES,
	       TORCHRUN "t.py model.tensor_model_parallel_size=2 "
			"model.pipeline_model_parallel_size=1 train.global_batch_size=12",
	       "batch.divisible", "unless its configuration sets cp; try train.global_batch_size=");
	expect(TWO_NODES,
	       TORCHRUN "-m torchtitan.train --parallelism.data_parallel_shard_degree 8 "
			"--parallelism.context-parallel-degree=8",
	       "layout.dp", "--parallelism.data_parallel_shard_degree 2");

	/* The configuration may hold the other sizes. */
	silent(TWO_NODES,
	       TORCHRUN "t.py model.tensor_model_parallel_size=2 train.global_batch_size=12");
	silent(TWO_NODES,
	       TORCHRUN "-m torchtitan.train --parallelism.data_parallel_shard_degree 4");
	silent(TWO_NODES,
	       TORCHRUN "-m torchtitan.train --parallelism.data_parallel_shard_degree -1");
	/* So may it hold etp. */
	silent(TWO_NODES, TORCHRUN
	       "t.py model.tensor_model_parallel_size=2 model.expert_model_parallel_size=16");
	silent(TWO_NODES, TORCHRUN "t.py actor_rollout_ref.rollout.tensor_model_parallel_size=3");
}

#define WRITES(json) "cat >ds.$SLURM_JOB_ID.json <<END\n" json "\nEND\n"
#define READS "t.py --deepspeed ds.$SLURM_JOB_ID.json "

TEST(a_deepspeed_file_that_the_script_writes)
{
	expect(TWO_NODES,
	       WRITES("{\"train_batch_size\": $((3 * 8)), \"steps_per_print\": $UNKNOWN}")
		       TORCHRUN READS,
	       "batch.divisible",
	       "in 'ds.*.json', global batch 24 is not a multiple of 16 (dp 16); try "
	       "\"train_batch_size\": 16");
	expect(TWO_NODES,
	       WRITES("{\"train_batch_size\": 16, \"gradient_accumulation_steps\": \"auto\"}")
		       TORCHRUN READS
	       "--per_device_train_batch_size 2 --gradient_accumulation_steps 8",
	       "batch.product", NULL);

	silent(TWO_NODES, WRITES("{\"train_batch_size\": $UNKNOWN}") TORCHRUN READS);
	silent(TWO_NODES,
	       WRITES("{\"train_batch_size\": 24}") TORCHRUN READS "--pipe-parallel-size 2");
	silent(TWO_NODES,
	       WRITES("{\"train_batch_size\": 24}") "sed -i s/24/32/ "
						    "ds.$SLURM_JOB_ID.json\n" TORCHRUN READS);
	silent(TWO_NODES, WRITES("{\"train_batch_size\": 24}") MEGATRON TP
	       "2 --deepspeed "
	       "--deepspeed_config ds.$SLURM_JOB_ID.json");
}

TEST(options_against_the_command)
{
	expect(TWO_NODES " train-tp=8", MEGATRON TP "4", "script.disagrees",
	       "declares --train-tp=8, but this command runs with --tensor-model-parallel-size 4");
	expect(TWO_NODES " train-pp=2", MEGATRON, "script.disagrees", "runs with pp 1");
	silent(TWO_NODES " train-tp=8", MEGATRON TP "$TRAINRIG_TP");
	expect(TWO_NODES " train-tp=8", MEGATRON TP "$TRAINRIG_TP --num-attention-heads 12",
	       "model.heads", NULL);
	/* The options have been told of this one. */
	silent(TWO_NODES " train-tp=3", MEGATRON TP "3");
}

TEST(allocator_variables)
{
	expect("", "\nexport PYTORCH_CUDA_ALLOC_CONF=expandable_segments:true\n\npython a.py\n./b",
	       "alloc.value", "job.sh:2: ");
	expect("", "srun env PYTORCH_ALLOC_CONF=max_split_size_mb=128 python a.py", "alloc.syntax",
	       NULL);
	silent("", "export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:$(size); python a.py");
	silent("", "PYTORCH_CUDA_ALLOC_CONF=unexported; python a.py");
	silent("",
	       "export PYTORCH_ALLOC_CONF=backend; echo; PYTORCH_ALLOC_CONF+=:native; python a.py");
}

TEST(says_where_it_stopped)
{
	expect("", "#!/usr/bin/env python3\nprint('it', 's)", "script.unread",
	       "not for sh or bash");
	expect("gres=gpu:1",
	       "#!/usr/bin/env -S bash -e\ntorchrun --nproc_per_node 2 t.py\nA=<path>\n",
	       "script.processes script.syntax", "job.sh:3: ");
	expect("", "a='eval $a'; eval $a", "script.limit", "deeper than 64 levels");
}

int main(void)
{
	const struct CMUnitTest group[] = {
		cmocka_unit_test(a_launcher_once_per_gpu),
		cmocka_unit_test(more_nodes_or_ranks_than_there_are),
		cmocka_unit_test(more_ranks_than_a_total_of_gpus),
		cmocka_unit_test(each_job_of_an_array_may_be_one_node_of_a_run),
		cmocka_unit_test(ranks_on_the_cpu_need_no_gpu),
		cmocka_unit_test(a_rehearsal_needs_no_resources),
		cmocka_unit_test(one_node_rank_for_all),
		cmocka_unit_test(lightning_needs_a_task_for_each_device),
		cmocka_unit_test(megatron),
		cmocka_unit_test(megatrons_escape_hatches),
		cmocka_unit_test(one_task_is_a_world_only_if_it_trains),
		cmocka_unit_test(a_hole_in_a_value_hides_nothing_else),
		cmocka_unit_test(overrides_and_torchtitan),
		cmocka_unit_test(a_deepspeed_file_that_the_script_writes),
		cmocka_unit_test(options_against_the_command),
		cmocka_unit_test(allocator_variables),
		cmocka_unit_test(says_where_it_stopped),
	};

	return cmocka_run_group_tests(group, NULL, NULL);
}
