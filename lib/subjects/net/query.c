/* SPDX-License-Identifier: Apache-2.0 */
/* Works out where a task's program will look for the master, from its command and its variables. */
#include <stdio.h>

#include "slurm/job_env.h"
#include "subjects/net/net.h"
#include "subjects/net/task_text.h"
#include "subjects/shell_code.h"

#define STATIC_PORT 29500
#define C10D_PORT 29400
#define PORT_MAX 65535

enum known_launcher { NO_LAUNCHER, TORCHRUN, ACCELERATE, DEEPSPEED };

enum launch_setting {
	ADDRESS,
	PORT,
	ENDPOINT,
	BACKEND,
	CONF,
	NODES,
	NODE_RANK,
	STANDALONE,
	LAUNCH_SETTING_COUNT
};

static const struct launcher_option {
	const char *name; /* as it is spelled with dashes */
	enum launch_setting setting;
	const char *variable; /* torchrun's default for it */
} launcher_options[] = {
	{ "--master-addr", ADDRESS, "PET_MASTER_ADDR" },
	{ "--master-port", PORT, "PET_MASTER_PORT" },
	{ "--rdzv-endpoint", ENDPOINT, "PET_RDZV_ENDPOINT" },
	{ "--rdzv-backend", BACKEND, "PET_RDZV_BACKEND" },
	{ "--rdzv-conf", CONF, "PET_RDZV_CONF" },
	{ "--nnodes", NODES, "PET_NNODES" },
	{ "--node-rank", NODE_RANK, "PET_NODE_RANK" },
	{ "--standalone", STANDALONE, "PET_STANDALONE" },
	{ "--main-process-ip", ADDRESS },
	{ "--main-process-port", PORT },
	{ "--machine-rank", NODE_RANK },
};

/* Those that may stand just before the program. Any other is followed by a value or an option. */
static const char *const switches[] = { "--standalone",
					"-m",
					"--module",
					"--no-python",
					"--run-path",
					"--use-env",
					"--virtual-local-rank",
					"--multi-gpu",
					"--use-deepspeed",
					"--use-fsdp",
					"--same-network" };

struct launcher_call {
	enum known_launcher launcher;
	bool is_unknown; /* there are several, or a variable may hold more options */
	struct span values[LAUNCH_SETTING_COUNT];
	const char *sources[LAUNCH_SETTING_COUNT];
};

static bool take_word(const char **rest, struct span *word)
{
	*rest += strspn(*rest, " \t\n");
	*word = (struct span){ *rest, strcspn(*rest, " \t\n") };
	*rest += word->length;
	return word->length > 0;
}

static bool is_known(struct span value)
{
	return value.length && !memchr(value.at, *TEXT_UNKNOWN, value.length);
}

/* Moves REST past the first launcher in it. */
static enum known_launcher find_launcher(const char **rest)
{
	struct span word;

	while (take_word(rest, &word)) {
		const char *slash = memrchr(word.at, '/', word.length);

		if (slash)
			word = (struct span){ slash + 1,
					      (size_t)(word.at + word.length - slash - 1) };
		if (span_is(word, "torchrun") || span_is(word, "torch.distributed.run") ||
		    span_is(word, "torch.distributed.launch"))
			return TORCHRUN;
		if (span_is(word, "accelerate") && take_word(rest, &word) &&
		    span_is(word, "launch"))
			return ACCELERATE;
		if (span_is(word, "deepspeed"))
			return DEEPSPEED;
	}
	return NO_LAUNCHER;
}

/* argparse takes any start of a name, and all these launchers take underscores for dashes. */
static bool is_start_of(struct span word, const char *name)
{
	for (size_t i = 0; i < word.length; i++)
		if ((word.at[i] == '_' ? '-' : word.at[i]) != name[i])
			return false;
	return !name[word.length] || word.length > strlen("--no");
}

static bool is_switch(struct span word)
{
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (is_start_of(word, switches[i]))
			return true;
	return false;
}

static void read_options(const char *rest, struct launcher_call *launch)
{
	struct span word, name, value;

	while (take_word(&rest, &word) && *word.at == '-') {
		const char *after = rest;

		if (!span_split(word, '=', &name, &value)) {
			value = span_of("1");
			if (!is_switch(name) && take_word(&after, &value) && *value.at != '-')
				rest = after;
		}
		launch->is_unknown |= !is_known(name);
		for (size_t i = 0; i < COUNT_OF(launcher_options); i++) {
			if (!is_start_of(name, launcher_options[i].name))
				continue;
			launch->values[launcher_options[i].setting] = value;
			launch->sources[launcher_options[i].setting] = launcher_options[i].name;
		}
	}
	launch->is_unknown |=
		word.length && *word.at == *TEXT_UNKNOWN && !memchr(word.at, '/', word.length);
}

static void read_defaults(const struct task_text *text, struct launcher_call *launch)
{
	launch->is_unknown |= strstr(text->code, "PET_") != NULL;
	for (size_t i = 0; i < COUNT_OF(launcher_options) && launcher_options[i].variable; i++) {
		const struct launcher_option *option = &launcher_options[i];

		launch->values[option->setting] = span_of(env_get(text->env, option->variable));
		launch->sources[option->setting] = option->variable;
	}
}

static bool mentions_launcher(struct span line)
{
	static const char *const names[] = { "torchrun", "torch.distributed", "accelerate",
					     "deepspeed" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (shell_code_find(line, line.at, names[i]))
			return true;
	return false;
}

/* The values point into ARENA. */
static struct launcher_call find_launch(const struct task_text *text, struct arena *arena)
{
	const char *code = text->code;
	struct launcher_call launch = { 0 };
	struct span line;

	while (!launch.is_unknown && shell_code_next_line(&code, &line)) {
		struct text expanded = { 0 };
		enum known_launcher launcher;
		const char *rest;

		if (!mentions_launcher(line))
			continue;
		task_text_expand(text, line, &expanded);
		rest = arena_copy(arena, span_of(text_string(&expanded)));
		text_free(&expanded);
		launcher = find_launcher(&rest);
		/* One that is put into a variable, as in RUN="torchrun ...", may get more options.
		 */
		launch.is_unknown =
			launcher ? launch.launcher != NO_LAUNCHER
				 : memmem(line.at, line.length, "torch", strlen("torch")) != NULL;
		if (!launcher)
			continue;
		launch.launcher = launcher;
		if (launcher == TORCHRUN)
			read_defaults(text, &launch);
		read_options(rest, &launch);
	}
	return launch;
}

static void set_host(struct span host, const char *source, struct net_endpoint *out)
{
	if (host.length > 2 && *host.at == '[' && host.at[host.length - 1] == ']')
		host = (struct span){ host.at + 1, host.length - 2 };
	if (is_known(host) && host.length < sizeof(out->host))
		snprintf(out->host, sizeof(out->host), "%.*s", SPAN_ARGS(host));
	out->host_source = source;
}

static void set_port(struct span port, const char *source, struct net_endpoint *out)
{
	uint64_t number;

	out->port = parse_number(port, 1, PORT_MAX, &number, NULL) == 0 ? (unsigned)number : 0;
	out->port_source = source;
}

/* HOST[:PORT], where an IPv6 address is in brackets. */
static void set_endpoint(struct span endpoint, const char *source, struct net_endpoint *out)
{
	const char *const end = endpoint.at + endpoint.length;
	const char *colon = end[-1] == ']' ? NULL : memrchr(endpoint.at, ':', endpoint.length);

	set_host((struct span){ endpoint.at, (size_t)((colon ? colon : end) - endpoint.at) },
		 source, out);
	if (colon)
		set_port((struct span){ colon + 1, (size_t)(end - colon - 1) }, source, out);
	else if (!is_known(endpoint))
		out->port = 0;
}

static bool is_given_other_than(struct span value, const char *usual)
{
	return value.length && !span_is(value, usual);
}

static void endpoint_of_launch(const struct launcher_call *launch, struct net_endpoint *out)
{
	const struct span *values = launch->values;
	const bool is_static = !is_given_other_than(values[BACKEND], "static");
	const bool is_c10d = span_is(values[BACKEND], "c10d");
	const bool names_host = values[CONF].length && (!is_known(values[CONF]) ||
							memmem(values[CONF].at, values[CONF].length,
							       "is_host", strlen("is_host")));

	if (launch->is_unknown || is_given_other_than(values[STANDALONE], "0"))
		return;
	/* With no port given, a recent torchrun takes a free one for a single node. */
	if (launch->launcher == TORCHRUN && (is_c10d || is_given_other_than(values[NODES], "1"))) {
		out->port = is_c10d ? C10D_PORT : is_known(values[NODES]) ? STATIC_PORT : 0;
		out->port_source = "torchrun's default";
	}
	if (values[ENDPOINT].length) {
		set_endpoint(values[ENDPOINT], launch->sources[ENDPOINT], out);
	} else if (is_static || launch->launcher == ACCELERATE) {
		set_host(values[ADDRESS], launch->sources[ADDRESS], out);
		if (values[PORT].length)
			set_port(values[PORT], launch->sources[PORT], out);
	}
	out->is_c10d = is_c10d && !names_host;
	/* Another backend's server is meant to be listening already, and so is another rank's. */
	if (is_c10d ? names_host : !is_static || is_given_other_than(values[NODE_RANK], "0"))
		out->port = 0;
}

static void endpoint_of_variables(const struct task_text *text, struct net_endpoint *out)
{
	const char *rank = task_text_value(text, "RANK");

	set_host(span_of(task_text_value(text, "MASTER_ADDR")), "MASTER_ADDR", out);
	/* A step such as nvidia-smi inherits the variables of the training that it runs beside. */
	if (strstr(text->code, "python") && (!rank || streq(rank, "0")))
		set_port(span_of(task_text_value(text, "MASTER_PORT")), "MASTER_PORT", out);
}

/* A container may bring its own variables, names and interfaces. */
static bool may_be_in_container(const struct task_text *text)
{
	static const char *const runtimes[] = { "apptainer", "singularity", "enroot",  "docker",
						"podman",    "podman-hpc",  "shifter", "ch-run",
						"sarus",     NULL };

	for (char *const *variable = text->env; variable && *variable; variable++)
		if (after_prefix(*variable, JOB_ENV_PREFIX "_SLURM_SPANK_OPTION_pyxis_") ||
		    after_prefix(*variable, "SLURM_CONTAINER=") ||
		    after_prefix(*variable, "ENROOT_PID="))
			return true;
	return task_text_runs(text, runtimes);
}

/* Both libraries ignore a value of one character. */
static const char *interfaces_of(const struct task_text *text, const char *variable)
{
	const char *value = task_text_value(text, variable);

	return value && strlen(value) > 1 ? value : NULL;
}

bool net_query_of(const struct facts *facts, const struct env_changes *exports, bool is_script,
		  struct net_query *out)
{
	static const char *const elsewhere[] = { "srun", "ssh", "pdsh", "mpirun", "mpiexec", NULL };
	const struct task_text text = task_text_of(facts, exports);
	struct arena arena = { 0 };
	struct launcher_call launch;

	*out = (struct net_query){ .is_first_node = env_count(facts->env, "SLURM_NODEID") == 0 };
	if (!text.code || may_be_in_container(&text) || task_text_runs(&text, elsewhere))
		return false;
	launch = find_launch(&text, &arena);
	if (launch.launcher)
		endpoint_of_launch(&launch, &out->endpoint);
	else if (!launch.is_unknown)
		endpoint_of_variables(&text, &out->endpoint);
	arena_release(&arena, (struct arena){ 0 });
	if (is_script && !launch.launcher)
		return false;
	if (!out->is_first_node)
		out->endpoint.port = 0;
	/* A site may set NCCL's variable for all jobs, even on nodes that have no GPU. */
	if (env_count(facts->env, "SLURM_GPUS_ON_NODE"))
		out->nccl_interfaces = interfaces_of(&text, "NCCL_SOCKET_IFNAME");
	out->gloo_interfaces = interfaces_of(&text, "GLOO_SOCKET_IFNAME");
	return out->nccl_interfaces || out->gloo_interfaces || out->endpoint.host[0] ||
	       out->endpoint.port;
}
