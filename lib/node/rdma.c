/* SPDX-License-Identifier: Apache-2.0 */
#include "node/rdma.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/record.h"
#include "node/sysfs.h"

#define BEST "ports"

/* The numbers that start a port's `state`. */
enum { STATE_DOWN = 1, STATE_ACTIVE = 4, STATE_ACTIVE_DEFER };

/* EFA's ports always say that they are active, so only its network interface knows. */
static bool efa_is_down(const char *port)
{
	glob_t found = sysfs_find(port, "../../device/net/*");
	const bool down =
		found.gl_pathc && streq(sysfs_line(found.gl_pathv[0], "operstate").text, "down");

	globfree(&found);
	return down;
}

static struct counter read_counter(const char *directory, const char *name)
{
	struct counter counter = { 0 };

	counter.known = parse_number(span_of(sysfs_line(directory, name).text), 0, UINT64_MAX,
				     &counter.value, NULL) == 0;
	return counter;
}

/* A card counts its ports from 1, and their interfaces from 0. */
static struct counter read_carrier_downs(const char *port)
{
	const uint64_t number = strtoull(strrchr(port, '/') + 1, NULL, 10);
	glob_t found = sysfs_find(port, "../../device/net/*");
	struct counter downs = { 0 };

	for (size_t i = 0; i < found.gl_pathc && !downs.known; i++)
		if (sysfs_number(found.gl_pathv[i], "dev_port") + 1 == number)
			downs = read_counter(found.gl_pathv[i], "carrier_down_count");
	globfree(&found);
	return downs;
}

/* PATH ends in DEVICE/ports/NUMBER, and NAME is where DEVICE starts. */
static bool read_port(const char *path, const char *name, struct rdma_port *out)
{
	const uint64_t state = sysfs_number(path, "state");
	const bool is_efa = sysfs_has(path, "../../device/driver/module/drivers/pci:efa");

	/* A virtual function comes and goes with its guest. */
	if (state < STATE_DOWN || state > STATE_ACTIVE_DEFER ||
	    sysfs_has(path, "../../device/physfn"))
		return false;
	snprintf(out->name, sizeof(out->name), "%.*s%s", (int)strcspn(name, "/"), name,
		 strrchr(name, '/'));
	out->is_up = state >= STATE_ACTIVE && !(is_efa && efa_is_down(path));
	out->rate = (unsigned)sysfs_number(path, "rate");
	out->downs = read_counter(path, "counters/link_downed");
	out->carrier_downs = read_carrier_downs(path);
	return true;
}

void rdma_read(const char *sysfs, struct gpu_report *report)
{
	glob_t found = sysfs_find(sysfs, "class/infiniband/*/ports/*");

	for (size_t i = 0; i < found.gl_pathc && report->port_count < GPU_PORTS_MAX; i++) {
		const char *path = found.gl_pathv[i];
		const char *name = path + strlen(sysfs) + strlen("/class/infiniband/");

		report->port_count += read_port(path, name, &report->ports[report->port_count]);
	}
	globfree(&found);
}

/* Only ports that have been up, so that one with no cable is never missed. */
struct best {
	struct rdma_port ports[GPU_PORTS_MAX];
	size_t count;
	unsigned fastest;
};

static void recall(const struct history *history, struct best *out)
{
	struct span rest, boot, body;
	struct text content = { 0 };

	*out = (struct best){ 0 };
	state_read(history->state, BEST, &content, NULL);
	rest = span_of(content.data);
	while (out->count < GPU_PORTS_MAX && record_next(&rest, &boot, &body)) {
		struct rdma_port *port = &out->ports[out->count];

		if (!span_is(boot, history->boot) ||
		    record_read(body, rdma_port_fields, port, NULL) < 0)
			continue;
		out->count++;
		if (port->rate > out->fastest)
			out->fastest = port->rate;
	}
	text_free(&content);
}

/* The position of the port with this name, or COUNT. */
static size_t find(const struct rdma_port *ports, size_t count, const char *name)
{
	size_t at = 0;

	while (at < count && !streq(ports[at].name, name))
		at++;
	return at;
}

static void describe_loss(const struct rdma_port *then, const struct rdma_port *now,
			  struct text *out)
{
	if (now->is_up && (!now->rate || now->rate >= then->rate))
		return;
	text_separate(out, ", ");
	if (now->is_up)
		text_printf(out, "%s fell from %u to %u Gb/s", now->name, then->rate, now->rate);
	else
		text_printf(out, "%s is down", now->name);
}

void rdma_compare(const struct history *history, struct gpu_report *report)
{
	struct text losses = { 0 };
	struct best best;

	recall(history, &best);
	for (const struct rdma_port *then = best.ports; then < best.ports + best.count; then++) {
		const size_t at = find(report->ports, report->port_count, then->name);

		/* The slower cards are for storage and management. */
		if (then->rate == best.fastest && at < report->port_count)
			describe_loss(then, &report->ports[at], &losses);
	}
	if (losses.length)
		gpu_report_add(report, GPU_WHOLE_NODE, GPU_PORT_WORSE, "%s", text_string(&losses));
	text_free(&losses);
}

void rdma_remember(const struct history *history, const struct gpu_report *report)
{
	struct text content = { 0 };
	bool improved = false;
	struct best best;

	recall(history, &best);
	for (size_t i = 0; i < report->port_count; i++) {
		const struct rdma_port *now = &report->ports[i];
		const size_t at = find(best.ports, best.count, now->name);

		if (!now->is_up || at == GPU_PORTS_MAX ||
		    (at < best.count && now->rate <= best.ports[at].rate))
			continue;
		best.count += at == best.count;
		best.ports[at] = *now;
		improved = true;
	}
	for (size_t i = 0; improved && i < best.count; i++)
		record_write(history->boot, rdma_port_fields, &best.ports[i], &content);
	if (improved)
		state_write(history->state, BEST, &content, NULL);
	text_free(&content);
}
