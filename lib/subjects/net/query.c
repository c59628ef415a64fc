/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Works out where a task's program will look for the master, from its command and its variables.
 * This runs in the task, which has no time to start the script reader, and in a container no path
 * to it. So it follows one plain launch, and takes anything else for unknown.
 */
#include <stdio.h>

#include "slurm/job_env.h"
#include "subjects/net/net.h"
#include "subjects/net/task_text.h"
#include "subjects/shell_code.h"

#define STATIC_PORT 29500
#define C10D_PORT 29400
#define PORT_MAX 65535

enum { ADDRESS, PORT, NODE_RANK, ENDPOINT, BACKEND, CONF, NODES, STANDALONE, OPTION_COUNT };

/* torchrun's and deepspeed's name, and accelerate's. */
static const char *const option_names[OPTION_COUNT][2] = {
	[ADDRESS] = { "--master-addr", "--main-process-ip" },
	[PORT] = { "--master-port", "--main-process-port" },
	[NODE_RANK] = { "--node-rank", "--machine-rank" },
	[ENDPOINT] = { "--rdzv-endpoint" },
	[BACKEND] = { "--rdzv-backend" },
	[CONF] = { "--rdzv-conf" },
	[NODES] = { "--nnodes" },
	[STANDALONE] = { "--standalone" },
};

static const struct launcher {
	const char *command;
	bool is_torchrun, is_accelerate;
} launchers[] = {
	{ "torchrun", .is_torchrun = true },
	{ "torch.distributed.run", .is_torchrun = true },
	{ "torch.distributed.launch", .is_torchrun = true },
	{ "accelerate launch", .is_accelerate = true },
	{ "deepspeed" },
};

static bool take_word(const char **rest, struct span *word)
{
	*rest += strspn(*rest, " ");
	*word = (struct span){ *rest, strcspn(*rest, " ") };
	*rest += word->length;
	return word->length > 0;
}

static bool contains(struct span span, const char *part)
{
	return span.length && memmem(span.at, span.length, part, strlen(part));
}

static bool is_known(struct span value)
{
	return value.length && !contains(value, TEXT_UNKNOWN);
}

/* Returns how many launches the code has, and gives the last one with what follows its command. */
static size_t find_launches(const char *code, const struct launcher **last, struct span *arguments)
{
	size_t count = 0;
	struct span line;

	while (shell_code_next_line(&code, &line))
		for (size_t i = 0; i < COUNT_OF(launchers); i++)
			for (struct span rest = line;
			     task_text_skip_past(&rest, launchers[i].command); count++) {
				*last = &launchers[i];
				*arguments = rest;
			}
	return count;
}

/* argparse takes any start of a name, and all these launchers take underscores for dashes. */
static bool is_start_of(struct span word, const char *name)
{
	for (size_t i = 0; i < word.length; i++)
		if ((word.at[i] == '_' ? '-' : word.at[i]) != name[i])
			return false;
	return !name[word.length] || word.length > strlen("--no");
}

/* An option takes the next word, unless that is an option or the program. */
static bool is_value_of(struct span name, struct span word)
{
	return *word.at != '-' && !contains(word, ".py") && !span_is(name, "-m") &&
	       !is_start_of(name, "--module") && !is_start_of(name, "--no-python");
}

/* False if more options may follow: from a variable, or where no program ends them. */
static bool read_options(const struct launcher *launcher, const char *rest, struct span *values)
{
	struct span word, name, value;

	while (take_word(&rest, &word) && *word.at == '-') {
		const char *after = rest;

		if (!span_split(word, '=', &name, &value)) {
			if (take_word(&after, &value) && is_value_of(name, value))
				rest = after;
			else
				value = span_of("1");
		}
		if (!is_known(name))
			return false;
		for (size_t i = 0; i < OPTION_COUNT; i++) {
			const char *own = option_names[i][launcher->is_accelerate];

			if (is_start_of(name, own ? own : option_names[i][0]))
				values[i] = value;
		}
	}
	return word.length && !span_is(word, TEXT_END) &&
	       (*word.at != *TEXT_UNKNOWN || contains(word, "/"));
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

static bool has_variable(char *const *env, const char *prefix)
{
	for (; env && *env; env++)
		if (after_prefix(*env, prefix))
			return true;
	return false;
}

static void endpoint_of_options(const struct launcher *launcher, const struct span *values,
				struct net_endpoint *out)
{
	const bool is_static = !is_given_other_than(values[BACKEND], "static");
	const bool is_c10d = span_is(values[BACKEND], "c10d");
	const bool names_host =
		contains(values[CONF], TEXT_UNKNOWN) || contains(values[CONF], "is_host");

	/* With no port given, a recent torchrun takes a free one for a single node. */
	if (launcher->is_torchrun && (is_c10d || is_given_other_than(values[NODES], "1"))) {
		out->port = is_c10d ? C10D_PORT : is_known(values[NODES]) ? STATIC_PORT : 0;
		out->port_source = "torchrun's default";
	}
	if (values[ENDPOINT].length) {
		set_endpoint(values[ENDPOINT], option_names[ENDPOINT][0], out);
	} else if (is_static || launcher->is_accelerate) {
		set_host(values[ADDRESS], option_names[ADDRESS][launcher->is_accelerate], out);
		if (values[PORT].length)
			set_port(values[PORT], option_names[PORT][launcher->is_accelerate], out);
	}
	out->is_c10d = is_c10d && !names_host;
	/* Another backend's server is meant to be listening already, and so is another rank's. */
	if (is_c10d ? names_host : !is_static || is_given_other_than(values[NODE_RANK], "0"))
		out->port = 0;
}

static void endpoint_of_launch(const struct task_text *text, const struct launcher *launcher,
			       struct span arguments, struct net_endpoint *out)
{
	struct span values[OPTION_COUNT] = { 0 };
	struct text words = { 0 };

	/* Each of torchrun's options may come from a variable instead. */
	if (strstr(text->code, "PET_") || has_variable(text->env, "PET_"))
		return;
	task_text_expand(text, arguments, &words);
	if (read_options(launcher, text_string(&words), values) && !values[STANDALONE].length)
		endpoint_of_options(launcher, values, out);
	text_free(&words);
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

	return has_variable(text->env, JOB_ENV_PREFIX "_SLURM_SPANK_OPTION_pyxis_") ||
	       env_get(text->env, "SLURM_CONTAINER") || env_get(text->env, "ENROOT_PID") ||
	       task_text_runs(text, runtimes);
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
	const struct launcher *launcher = NULL;
	struct span arguments;
	size_t launches;

	*out = (struct net_query){ .is_first_node = env_count(facts->env, "SLURM_NODEID") == 0 };
	if (!text.code || may_be_in_container(&text) || task_text_runs(&text, elsewhere))
		return false;
	launches = find_launches(text.code, &launcher, &arguments);
	if (launches == 1)
		endpoint_of_launch(&text, launcher, arguments, &out->endpoint);
	else if (!launches && is_script)
		return false;
	else if (!launches)
		endpoint_of_variables(&text, &out->endpoint);
	if (!out->is_first_node)
		out->endpoint.port = 0;
	/* A site may set NCCL's variable for all jobs, even on nodes that have no GPU. */
	if (env_count(facts->env, "SLURM_GPUS_ON_NODE"))
		out->nccl_interfaces = interfaces_of(&text, "NCCL_SOCKET_IFNAME");
	out->gloo_interfaces = interfaces_of(&text, "GLOO_SOCKET_IFNAME");
	return out->nccl_interfaces || out->gloo_interfaces || out->endpoint.host[0] ||
	       out->endpoint.port;
}
