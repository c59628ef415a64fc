/* SPDX-License-Identifier: Apache-2.0 */
/*
 * evaluate() for slurmctld's Lua. Any Lua call may leave by longjmp, so judge() makes none: the
 * request is borrowed before anything is allocated, and the answer pushed after all is freed.
 */
#include <lauxlib.h>
#include <lua.h>
#include <stdio.h>

#include "report/log.h"
#include "report/print.h"
#include "slurm/directives.h"
#include "slurm/job_env.h"

#define VARIABLES_MAX (OPTIONS_MAX + 1)

int luaopen_trainrig(lua_State *lua);

/* The strings belong to the table that Lua passed. */
struct call {
	const char *policy, *workdir, *script;
	const char *resources[RESOURCE_COUNT];
	const char *variables[VARIABLES_MAX + 1];
	uint32_t uid, job_id;
	bool heterogeneous, unknown;
};

/* Each string is empty if there is nothing to say. */
struct answer {
	bool refused;
	char message[8192];   /* for the user */
	char record[8192];    /* a decision for slurmctld's own log */
	struct error trouble; /* for the admin */
	char variables[8192]; /* NAME=value lines for the job's environment */
};

/* Takes the value off the stack. A number is no string here: its text would not outlive it. */
static const char *pop_string(lua_State *lua)
{
	const char *string = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : NULL;

	lua_pop(lua, 1);
	return string;
}

static void push_field(lua_State *lua, const char *name)
{
	lua_pushstring(lua, name);
	lua_rawget(lua, 1);
}

static const char *string_field(lua_State *lua, const char *name)
{
	push_field(lua, name);
	return pop_string(lua);
}

static bool flag_field(lua_State *lua, const char *name)
{
	bool flag;

	push_field(lua, name);
	flag = lua_toboolean(lua, -1);
	lua_pop(lua, 1);
	return flag;
}

static uint32_t id_field(lua_State *lua, const char *name)
{
	lua_Number number;

	push_field(lua, name);
	number = lua_isnumber(lua, -1) ? lua_tonumber(lua, -1) : -1;
	lua_pop(lua, 1);
	if (!(number >= 0 && number <= UINT32_MAX))
		luaL_error(lua, "%s is not an id", name);
	return (uint32_t)number;
}

static void read_request(lua_State *lua, struct call *request)
{
	luaL_checktype(lua, 1, LUA_TTABLE);
	request->policy = string_field(lua, "policy");
	request->workdir = string_field(lua, "workdir");
	request->script = string_field(lua, "script");
	request->uid = id_field(lua, "uid");
	request->job_id = id_field(lua, "job");
	request->heterogeneous = flag_field(lua, "heterogeneous");
	request->unknown = flag_field(lua, "unknown");
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		request->resources[resource] = string_field(lua, resource_table[resource].name);
	for (int i = 0; i < VARIABLES_MAX; i++) {
		lua_rawgeti(lua, 1, i + 1);
		request->variables[i] = pop_string(lua);
	}
}

static void explain(const struct verdict *verdict, struct answer *answer)
{
	struct text message = { 0 };

	print_unseen(verdict, &(struct audience){ 0 }, &message);
	snprintf(answer->message, sizeof(answer->message), "%s", text_string(&message));
	text_free(&message);
}

/* A log file is written by a child process, which slurmctld must not be made to start. */
static void record(const struct decision *decision, struct answer *answer)
{
	struct text line = { 0 };

	if (decision->verdict->log[0] != '/') {
		decision_log(decision);
		return;
	}
	decision_format(decision, &line);
	if (!line.failed)
		snprintf(answer->record, sizeof(answer->record), "%s", text_string(&line));
	text_free(&line);
}

/* Slurm reads no #SBATCH line of a job that comes through slurmrestd. */
static void read_directives(const char *script, struct options *options, struct answer *answer)
{
	struct span rest = span_of(script), name, value;
	struct directive directive = { 0 };
	struct text variables = { 0 };
	const struct option_row *row;

	while (directive_next(&rest, &directive) && !directive.separates) {
		for (int at = 1; at < directive.argc; at++) {
			span_split(span_of(directive.argv[at]), '=', &name, &value);
			if (!span_skip(&name, "--"))
				continue;
			for (size_t i = 0; (row = option_at(i)) && !span_is(name, row->name); i++)
				continue;
			if (row && option_has_arg(row) == 1 && !value.at)
				value.at = directive.argv[++at];
			if (row)
				options_set(options, row->name, value.at ? value.at : "");
		}
	}
	directive_free(&directive);
	for (size_t i = 0; i < options->count; i++)
		text_printf(&variables, "%s=%s\n", job_env_option_name(options->items[i].name).text,
			    options->items[i].value);
	snprintf(answer->variables, sizeof(answer->variables), "%s", text_string(&variables));
	text_free(&variables);
}

static void judge(const struct call *request, struct answer *answer)
{
	struct policy policy;
	struct facts job = { STAGE_CONTROLLER, request->job_id, .workdir = request->workdir,
			     .request = { .heterogeneous = request->heterogeneous,
					  .unknown = request->unknown,
					  .respelled = true } };
	struct verdict verdict;

	if (policy_open(&policy_schema, request->policy, POLICY_TRUSTED, &policy) < 0)
		answer->trouble = policy.error;
	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
		request_set(&job.request, resource, request->resources[resource], NULL);
	job_env_read_options((char *const *)request->variables, &job.options);
	if (!job.options.count && !policy_is_off(&policy))
		read_directives(request->script, &job.options, answer);
	job_env_read_config((char *const *)request->variables, &job);
	job.user = policy_identify(&policy, request->uid);
	evaluate(&job, &policy, &verdict);
	answer->refused = verdict_refuses(&verdict);
	if (answer->refused)
		explain(&verdict, answer);
	/* A new job that passes has been logged by its client. */
	if (decision_is_due(&job, &verdict) && (answer->refused || request->job_id))
		record(&(struct decision){ &job, &policy, &verdict, time(NULL) }, answer);
	verdict_free(&verdict);
	facts_free(&job);
	policy_close(&policy);
}

/*
 * judge{"NAME=value"..., uid =, job =, policy =, workdir =, script =, heterogeneous =, unknown =,
 * and sbatch's long options} returns: refused, the message, the record, trouble with the policy,
 * and the variables that pass the script's own options on.
 */
static int lua_judge(lua_State *lua)
{
	struct call request = { 0 };
	struct answer answer = { 0 };

	read_request(lua, &request);
	judge(&request, &answer);
	lua_pushboolean(lua, answer.refused);
	lua_pushstring(lua, answer.message);
	lua_pushstring(lua, answer.record);
	lua_pushstring(lua, answer.trouble.text);
	lua_pushstring(lua, answer.variables);
	return 5;
}

/* Returns {judge = the above, variables = the names that it reads}. */
int luaopen_trainrig(lua_State *lua)
{
	const struct option_row *row;

	lua_newtable(lua);
	lua_pushcfunction(lua, lua_judge);
	lua_setfield(lua, -2, "judge");
	lua_newtable(lua);
	lua_pushstring(lua, JOB_ENV_CONFIG);
	lua_rawseti(lua, -2, 1);
	for (int i = 0; (row = option_at((size_t)i)); i++) {
		lua_pushstring(lua, job_env_option_name(row->name).text);
		lua_rawseti(lua, -2, i + 2);
	}
	lua_setfield(lua, -2, "variables");
	return 1;
}
