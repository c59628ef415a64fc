/* SPDX-License-Identifier: Apache-2.0 */
/* What a task's code leaves certain about its rendezvous, and each library's interface syntax. */
#include "tests/unit/jobs.h"

#include "subjects/net/net.h"

#define ENV(...) ((char *[]){ __VA_ARGS__, NULL })

static struct net_query query;

/* "HOST:PORT", with " c10d" if torchrun chooses the store's node; "-" if nothing is asked. */
static const char *asked(const char *code, char *const *env, bool is_script)
{
	static char result[320];
	const struct facts facts = { STAGE_TASK, .env = env, .task.shell_code = code };

	if (!net_query_of(&facts, &(struct env_changes){ 0 }, is_script, &query))
		return "-";
	snprintf(result, sizeof(result), "%s:%u%s", query.endpoint.host, query.endpoint.port,
		 query.endpoint.is_c10d ? " c10d" : "");
	return result;
}

TEST(the_endpoint_is_the_one_that_the_program_will_use)
{
	static const char *const cases[][2] = {
		{ "python a.py", "env:1234" },
		{ "/opt/conda/bin/python a.py --deepspeed ds.json", "env:1234" },
		{ "nvidia-smi", "env:0" },
		{ "echo $MASTER_ADDR ${MASTER_PORT}\npython a.py", "env:1234" },
		{ "# MASTER_ADDR=x\npython a.py", "env:1234" },
		{ "MASTER_ADDR=x python a.py", ":1234" },
		{ "export MASTER_PORT=${MASTER_PORT:-1}\npython a.py", "env:0" },
		{ "unset MASTER_ADDR MASTER_PORT; python a.py", "-" },
		{ "module load x; python a.py", "-" },
		{ ". env.sh\npython a.py", "-" },
		{ "env -i python a.py", "-" },
		{ "torchrun a.py", "-" },
		{ "torchrun --nnodes 2 a.py", ":29500" },
		{ "torchrun --nnodes=2 --master_addr h --master-port=7 a.py --master_port 8",
		  "h:7" },
		{ "torchrun --master_p 7 -m a --master_addr x", ":7" },
		{ "python -m torch.distributed.run --master_addr=$MASTER_ADDR \\\n --master_port "
		  "\"${MASTER_PORT}\" a.py",
		  "env:1234" },
		{ "torchrun --master_addr h --master_port 7 --node_rank 1 a.py", "h:0" },
		{ "torchrun --standalone --master_port 7 a.py", "-" },
		{ "torchrun --rdzv_backend c10d --rdzv_endpoint h a.py", "h:29400 c10d" },
		{ "torchrun --rdzv-backend=c10d --rdzv-endpoint=[::1]:7 --master_addr x a.py",
		  "::1:7 c10d" },
		{ "torchrun --rdzv_backend c10d --rdzv_endpoint h:0 a.py", "h:0 c10d" },
		{ "torchrun --rdzv_backend c10d --rdzv_endpoint h:7 --rdzv_conf is_host=1 a.py",
		  "h:0" },
		{ "torchrun --rdzv_backend c10d --rdzv_endpoint $(hostname -s):7 a.py", ":7 c10d" },
		{ "torchrun --rdzv_backend c10d --rdzv_endpoint $WHERE a.py", "-" },
		{ "torchrun --rdzv_backend etcd --rdzv_endpoint h:2379 a.py", "h:0" },
		{ "source v/bin/activate\ntorchrun --master_addr $MASTER_ADDR --master_port 7 a.py",
		  ":7" },
		{ "torchrun --master_port 7 $MORE a.py", "-" },
		{ "torchrun --master_port 7 \"$@\"", "-" },
		{ "torchrun --master_port 7 $ROOT/a.py", ":7" },
		{ "RUN=\"torchrun --master_port 7\"\n$RUN a.py # python", "-" },
		{ "torchrun --master_port 7 a.py\ntorchrun --master_port 8 b.py", "-" },
		{ "accelerate launch --main_process_ip h --main_process_port 7 --multi_gpu a.py",
		  "h:7" },
		{ "accelerate launch a.py", "-" },
		{ "torchrun --master_port 7 --no_python a --master_port 8", ":7" },
		{ "torchrun --master_port 7 a.py; torchrun --master_port 8 b.py", "-" },
		{ "RUN=\"torchrun --master_port 7\"; $RUN a.py", "-" },
		{ "RUN=torchrun; $RUN --master_addr h a.py", "-" },
		{ "deepspeed --master_port 7 a.py", ":7" },
		{ "apptainer exec i.sif torchrun --master_addr h a.py", "-" },
		{ "ssh other python a.py", "-" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *result =
			asked(cases[i][0], ENV("MASTER_ADDR=env", "MASTER_PORT=1234"), false);

		if (!streq(result, cases[i][1]))
			fail_msg("%s: asked %s, not %s", cases[i][0], result, cases[i][1]);
	}
}

TEST(the_task_and_its_node_decide_what_is_asked)
{
	const char *launch = "torchrun --master_addr h --master_port 7 a.py";

	assert_string_equal(asked(launch, ENV("SLURM_NODEID=1"), false), "h:0");
	assert_string_equal(asked(launch, NULL, true), "h:7");
	assert_string_equal(asked("srun torchrun --master_port 7 a.py", NULL, true), "-");
	assert_string_equal(asked("python a.py", ENV("MASTER_ADDR=h"), true), "-");
	assert_string_equal(asked("python a.py", ENV("MASTER_PORT=7", "RANK=1"), false), "-");
	assert_string_equal(asked("torchrun --nnodes 2 a.py", ENV("PET_MASTER_PORT=7"), false),
			    "-");
	assert_string_equal(asked(launch,
				  ENV("SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=x"),
				  false),
			    "-");
	assert_string_equal(asked("a.out", ENV("NCCL_SOCKET_IFNAME=ib"), false), "-");
	asked("a.out", ENV("NCCL_SOCKET_IFNAME=ib", "SLURM_GPUS_ON_NODE=1", "GLOO_SOCKET_IFNAME=x"),
	      false);
	assert_string_equal(query.nccl_interfaces, "ib");
	assert_null(query.gloo_interfaces);
}

static bool warns(const char *nccl, const char *gloo)
{
	const struct net_facts net = {
		{ nccl, gloo },
		{ 4, { { "lo", true }, { "eth0", true }, { "eth10", true }, { "ib0", false } } }
	};
	const struct facts facts = { STAGE_TASK, .allocation.node = "n1", .net = &net };
	struct verdict verdict;
	bool found;

	evaluate(&facts, NULL, &verdict);
	found = verdict.findings.count > 0;
	if (found) {
		assert_string_equal(verdict.findings.items[0].rule->id, "net.interface");
		assert_contains(verdict.findings.items[0].hint, "lo, eth0, eth10, ib0 (down)");
	}
	verdict_free(&verdict);
	return found;
}

TEST(each_library_has_its_own_syntax)
{
	static const char *const nccl_good[] = { "eth",	       "eth1",	"=eth0",   "bond,eth",
						 "^lo,docker", "^=eth", "eth0:80", ",," };
	static const char *const nccl_bad[] = { "ens",	     "=eth",	"=eth1",
						"ib0",	     "^lo,eth", "^=lo,eth0,eth10",
						"bond, eth", "eth*",	"\"eth0\"" };
	static const char *const gloo_good[] = { "eth0", "eth0,lo", "eth0,", "ib0" };
	static const char *const gloo_bad[] = { "eth", "=eth0", "^lo", "eth0,bond0", "eth0, lo" };

	for (size_t i = 0; i < COUNT_OF(nccl_good); i++)
		assert_false(warns(nccl_good[i], NULL));
	for (size_t i = 0; i < COUNT_OF(nccl_bad); i++)
		assert_true(warns(nccl_bad[i], NULL));
	for (size_t i = 0; i < COUNT_OF(gloo_good); i++)
		assert_false(warns(NULL, gloo_good[i]));
	for (size_t i = 0; i < COUNT_OF(gloo_bad); i++)
		assert_true(warns(NULL, gloo_bad[i]));
}

TEST(any_text_can_be_read)
{
	static const char *const parts[] = { "torchrun ",
					     "accelerate ",
					     "--master_addr",
					     "--rdzv_endpoint",
					     "--rdzv_backend c10d ",
					     "--rdzv_conf",
					     "=",
					     " ",
					     "$",
					     "{",
					     "}",
					     "(",
					     ")",
					     "[",
					     "]",
					     ":",
					     "\\",
					     "\n",
					     "'",
					     "A",
					     "7",
					     "-" };
	uint64_t seed = 23;
	size_t with_host = 0;

	for (int round = 0; round < 20000; round++) {
		struct text code = { 0 };
		char *exact;

		text_add(&code, "torchrun ");
		for (uint64_t count = random_below(&seed, 12); count > 0; count--)
			text_add(&code, parts[random_below(&seed, COUNT_OF(parts))]);
		text_add(&code, round % 2 ? " a.py" : "");
		exact = strdup(code.data); /* so that a sanitizer sees a read past its end */
		asked(exact, ENV("A=h"), false);
		assert_null(strchr(query.endpoint.host, '\1'));
		with_host += query.endpoint.host[0] != '\0';
		free(exact);
		text_free(&code);
	}
	assert_true(with_host > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_endpoint_is_the_one_that_the_program_will_use),
		cmocka_unit_test(the_task_and_its_node_decide_what_is_asked),
		cmocka_unit_test(each_library_has_its_own_syntax),
		cmocka_unit_test(any_text_can_be_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
