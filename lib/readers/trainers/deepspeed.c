/* SPDX-License-Identifier: Apache-2.0 */
/* DeepSpeed's launcher takes its nodes from a hostfile, and ranks them itself. */
#include <inttypes.h>

#include "readers/trainers/trainers.h"

struct hosts {
	uint64_t count, slots; /* slots is 0 if the hosts differ */
};

/* Each line is "HOST slots=N". The count is 0 if the file is anything else. */
static struct hosts parse_hosts(struct span text)
{
	struct hosts hosts = { 0 };
	struct span line, name, number;
	uint64_t slots;

	if (!shell_known_span(text))
		return hosts;
	while (span_next(&text, '\n', &line)) {
		if (!line.length || *line.at == '#')
			continue;
		span_split(line, '=', &name, &number);
		if (!name_fits(name, "* slots") ||
		    parse_number(number, 1, COUNT_MAX, &slots, NULL) < 0)
			return (struct hosts){ 0 };
		hosts.slots = hosts.count && hosts.slots != slots ? 0 : slots;
		hosts.count++;
	}
	return hosts;
}

static struct hosts read_hosts(const struct trail *trail, struct words args)
{
	static const char *const filters[] = { "i", "in*", "e", "ex*", "*elastic*" };
	const char *path = recipe_argument(args, "hostfile").value;

	for (size_t i = 0; i < COUNT_OF(filters); i++)
		if (recipe_argument(args, filters[i]).key.at)
			return (struct hosts){ 0 };
	/* Most jobs write the file anew, some by a program that is not given its name. */
	if (!path || trail->follower->may_have_written || trail->follower->contained ||
	    shell_has_forgotten(trail->shell))
		return (struct hosts){ 0 };
	return parse_hosts(files_text(trail, path));
}

/* Over pdsh, deepspeed/launcher/runner.py passes on only the names that start with EXPORT_ENVS. */
static void note_pdsh(const struct trail *trail, struct words args, const struct command *command)
{
	const char *launcher = recipe_argument(args, "launcher").value;
	const struct launch *launch = &command->launch;

	if ((recipe_argument(args, "hostfile").value || recipe_argument(args, "H").value) &&
	    !value_is_stated(&launch->given[LAUNCH_NO_SSH]) && command->job.nodes != 1 &&
	    launch->given[LAUNCH_NODES].number != 1 &&
	    (!launcher || span_is_nocase(span_of(launcher), "pdsh")))
		follow_slip(trail, SIGHTING_DROPS_VARIABLES,
			    "start it on each node with srun and --no_ssh, or use torchrun",
			    "deepspeed starts its ranks over pdsh, which passes on few variables");
}

void deepspeed_complete(const struct trail *trail, struct words args, struct command *command)
{
	const struct hosts hosts = read_hosts(trail, args);
	struct launch *launch = &command->launch;
	struct value *nodes = &launch->given[LAUNCH_NODES], *gpus = &launch->given[LAUNCH_PER_NODE];

	/* --node_rank counts only where the launcher is started on each node. */
	if (!value_is_stated(&launch->given[LAUNCH_NO_SSH]))
		launch->traits &= ~(unsigned)LAUNCHER_STATIC;
	/* --num_nodes only cuts the hostfile short. */
	if (hosts.count && (!value_is_stated(nodes) || nodes->number > hosts.count))
		*nodes = (struct value){ hosts.count,
					 arena_printf(&trail->follower->out->arena, "%" PRIu64,
						      hosts.count),
					 { ORIGIN_IMPLIED, "--num_nodes" } };
	if (!hosts.count && value_is_stated(&launch->given[LAUNCH_ELSEWHERE]) &&
	    command->job.nodes && nodes->number > command->job.nodes)
		*nodes = value_implied(0);
	if (hosts.slots && !value_is_stated(gpus))
		*gpus = (struct value){ hosts.slots, .origin = { ORIGIN_IMPLIED, "--num_gpus" } };
	note_pdsh(trail, args, command);
}
