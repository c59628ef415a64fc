/* SPDX-License-Identifier: Apache-2.0 */
#include "job/extent.h"

/* Takes in another way of asking for the same figure. They are never summed. */
static void agree(uint64_t *figure, uint64_t other, bool *conflict)
{
	*conflict |= *figure && other && *figure != other;
	if (!*figure)
		*figure = other;
}

static void set_nodes(struct extent *extent, uint64_t min, uint64_t max)
{
	extent->min_nodes = min;
	extent->max_nodes = max;
}

static void find_nodes(const struct shape *shape, struct extent *extent)
{
	uint64_t tasks = shape_count(shape, RESOURCE_NTASKS);
	uint64_t tasks_per_node = shape_count(shape, RESOURCE_NTASKS_PER_NODE);
	uint64_t min = shape_count(shape, RESOURCE_NODES), max = shape_max_nodes(shape);
	bool open = shape_picks_nodes(shape) || shape->value[RESOURCE_NODES];

	if (shape->allocated_nodes)
		set_nodes(extent, shape->allocated_nodes, shape->allocated_nodes);
	else if (max &&
		 !shape->value[RESOURCE_NODEFILE]) /* Slurm gives no more nodes than tasks. */
		set_nodes(extent,
			  tasks && tasks < min ? tasks
			  : min		       ? min
					       : 1,
			  tasks && tasks < max ? tasks : max);
	else if (!open && tasks && tasks_per_node && tasks % tasks_per_node == 0)
		set_nodes(extent, tasks / tasks_per_node, tasks / tasks_per_node);
	else if (open || shape->value[RESOURCE_GPUS])
		set_nodes(extent, 0, 0);
	else
		set_nodes(extent, 1, tasks ? tasks : 1);
}

/* Returns the total where it is given outright, not by the node. */
static uint64_t find_gpus(const struct shape *shape, struct extent *extent, bool *conflict)
{
	uint64_t tasks = shape_count(shape, RESOURCE_NTASKS),
		 total = shape_count(shape, RESOURCE_GPUS);
	uint64_t tasks_per_node = shape_count(shape, RESOURCE_NTASKS_PER_NODE);

	agree(&extent->per_node, shape_count(shape, RESOURCE_GRES), conflict);
	agree(&extent->per_node, shape_count(shape, RESOURCE_GPUS_PER_NODE), conflict);
	agree(&extent->per_task, shape_count(shape, RESOURCE_GPUS_PER_TASK), conflict);
	agree(&extent->per_task, shape_count(shape, RESOURCE_TRES_PER_TASK), conflict);
	extent->has_gpus = total || extent->per_node || extent->per_task ||
			   shape_count(shape, RESOURCE_GPUS_PER_SOCKET) ||
			   shape_count(shape, RESOURCE_NTASKS_PER_GPU);
	if (tasks)
		agree(&total, times(tasks, extent->per_task), conflict);
	else if (tasks_per_node)
		agree(&extent->per_node, times(tasks_per_node, extent->per_task), conflict);
	else if (!total && !extent->per_node)
		extent->per_node = extent->per_task; /* one task on each node */
	return total;
}

/* The total and the share of each node decide the nodes; or the total may show an even share. */
static void spread(struct extent *extent, uint64_t total, uint64_t site_per_node,
		   uint64_t tasks_per_node, bool *conflict)
{
	uint64_t nodes = extent->min_nodes == extent->max_nodes ? extent->min_nodes : 0;

	if (extent->per_node) {
		nodes = total / extent->per_node;
		*conflict |= total % extent->per_node ||
			     (extent->max_nodes &&
			      (nodes < extent->min_nodes || nodes > extent->max_nodes));
		set_nodes(extent, nodes, nodes);
	} else if (nodes && (nodes == 1 || total == nodes || total == times(nodes, site_per_node) ||
			     total == times(times(nodes, tasks_per_node), extent->per_task) ||
			     total == times(nodes, extent->per_task))) {
		extent->per_node = total / nodes;
	}
}

struct extent extent_of(const struct shape *shape, uint64_t site_per_node)
{
	/* --exclusive=user and its like share the node, so only the plain form gives all its GPUs.
	 */
	const char *exclusive = shape->value[RESOURCE_EXCLUSIVE];
	bool whole_nodes = streq(exclusive, "") || streq(exclusive, "exclusive");
	struct extent extent = { 0 };
	bool conflict = false;
	uint64_t total = find_gpus(shape, &extent, &conflict);

	find_nodes(shape, &extent);
	if (total)
		spread(&extent, total, site_per_node, shape_count(shape, RESOURCE_NTASKS_PER_NODE),
		       &conflict);
	if (conflict || shape->unknown) {
		extent = (struct extent){ .has_gpus = extent.has_gpus };
		set_nodes(&extent, shape->allocated_nodes, shape->allocated_nodes);
		total = 0;
	} else if (!extent.has_gpus && whole_nodes && !shape->value[RESOURCE_GRES] &&
		   !shape->value[RESOURCE_GPUS] && !shape->value[RESOURCE_GPUS_PER_NODE]) {
		extent.per_node = site_per_node;
	}
	if (!total && shape->allocated_per_node && (!extent.per_node || !extent.has_gpus))
		extent.per_node = shape->allocated_per_node;
	extent.has_gpus |= extent.per_node != 0;
	extent.no_gpus = !extent.has_gpus && !exclusive && !shape->unknown;
	extent.min_gpus = total ? total : times(extent.min_nodes, extent.per_node);
	extent.max_gpus = total ? total : times(extent.max_nodes, extent.per_node);
	return extent;
}

uint64_t extent_gpus(const struct extent *extent)
{
	return extent->min_gpus == extent->max_gpus ? extent->min_gpus : 0;
}
