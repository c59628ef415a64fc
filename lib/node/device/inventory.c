/* SPDX-License-Identifier: Apache-2.0 */
#include "node/device/inventory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "node/sysfs.h"

#define INFORMATION_MAX 4096
#define LIST "driver/nvidia/gpus/*"

/* Lines of "Name: value". The UUID is question marks while the driver doesn't know it. */
static bool read_entry(const char *path, struct gpu *gpu, bool *is_excluded)
{
	struct span rest, line, name, value;
	struct text content = { 0 };
	uint64_t minor = UINT64_MAX;

	file_read(path, INFORMATION_MAX, &content, NULL);
	for (rest = span_of(content.data); span_next(&rest, '\n', &line);) {
		if (!span_split(line, ':', &name, &value))
			continue;
		if (span_is(name, "GPU UUID") && !memchr(value.at, '?', value.length))
			snprintf(gpu->uuid, sizeof(gpu->uuid), "%.*s", SPAN_ARGS(value));
		else if (span_is(name, "Bus Location"))
			snprintf(gpu->pci, sizeof(gpu->pci), "%.*s", SPAN_ARGS(value));
		else if (span_is(name, "Device Minor"))
			parse_number(value, 0, GPU_NUMBER_MAX, &minor, NULL);
		else if (span_is(name, "GPU Excluded") || span_is(name, "Blacklisted"))
			*is_excluded = span_is(value, "Yes");
	}
	text_free(&content);
	gpu->minor = (unsigned)minor;
	return *is_excluded || (gpu->pci[0] && minor <= GPU_NUMBER_MAX);
}

size_t inventory_count(const struct gpu_settings *settings)
{
	glob_t found = sysfs_find(settings->procfs, LIST);
	const size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

bool inventory_has_other_vendor(const struct gpu_settings *settings)
{
	return sysfs_has(settings->sysfs, "class/kfd/*") ||
	       sysfs_has(settings->sysfs, "class/accel/*");
}

/* access() asks the device cgroup too. The path goes through procfs so that one key moves both. */
bool inventory_may_open(const struct gpu_settings *settings, const struct gpu *gpu)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/self/root/dev/nvidia%u", settings->procfs, gpu->minor);
	return access(path, R_OK | W_OK) == 0;
}

void inventory_read(const struct gpu_settings *settings, struct inventory *out)
{
	glob_t found = sysfs_find(settings->procfs, LIST "/information");
	bool whole = found.gl_pathc <= GPU_MAX;

	memset(out, 0, sizeof(*out));
	for (size_t i = 0; whole && i < found.gl_pathc; i++) {
		struct gpu gpu = { .index = (unsigned)out->count };
		bool is_excluded = false;

		whole = read_entry(found.gl_pathv[i], &gpu, &is_excluded);
		if (!is_excluded)
			out->gpus[out->count++] = gpu;
	}
	if (!whole)
		out->count = 0;
	globfree(&found);
}

const struct gpu *inventory_find(const struct inventory *inventory, const struct gpu *gpu)
{
	for (const struct gpu *entry = inventory->gpus; entry < inventory->gpus + inventory->count;
	     entry++)
		if (streq(entry->pci, gpu->pci) || streq(nonempty(entry->uuid), gpu->uuid))
			return entry;
	return NULL;
}

/* A device that has left the bus reads as all ones. */
static bool is_silent(const char *sysfs, const struct gpu *gpu)
{
	char path[PATH_MAX];
	uint16_t vendor;
	bool silent;
	int fd;

	snprintf(path, sizeof(path), "%s/bus/pci/devices/%s/config", sysfs, gpu->pci);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	silent = read(fd, &vendor, sizeof(vendor)) == sizeof(vendor) && vendor == UINT16_MAX;
	close(fd);
	return silent;
}

bool inventory_has_silent(const struct gpu_settings *settings, const struct inventory *inventory)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (is_silent(settings->sysfs, &inventory->gpus[i]))
			return true;
	return false;
}

#define LANES_MAX 32

/* Never the generation, which drops while a GPU is idle. 0 if unknown. */
static unsigned read_lanes(const char *device, const char *name)
{
	const uint64_t lanes = sysfs_number(device, name);

	return lanes <= LANES_MAX ? (unsigned)lanes : 0;
}

struct bus_link {
	struct quoted model;
	unsigned lanes, slot_lanes;
};

static void read_link(const char *sysfs, const struct gpu *gpu, struct bus_link *out)
{
	char device[PATH_MAX];

	snprintf(device, sizeof(device), "%s/bus/pci/devices/%s", sysfs, gpu->pci);
	*out = (struct bus_link){ sysfs_line(device, "device"),
				  read_lanes(device, "current_link_width"),
				  read_lanes(device, "../max_link_width") };
}

void inventory_compare_widths(const struct gpu_settings *settings,
			      const struct inventory *inventory, struct gpu_report *report)
{
	struct bus_link links[GPU_MAX];

	for (size_t i = 0; i < inventory->count; i++)
		read_link(settings->sysfs, &inventory->gpus[i], &links[i]);
	for (int i = 0; (size_t)i < report->count; i++) {
		const struct gpu *listed = inventory_find(inventory, &report->gpus[i]);
		const struct bus_link *own = listed ? &links[listed->index] : NULL;

		if (!own || !own->lanes || own->lanes >= own->slot_lanes)
			continue;
		for (const struct bus_link *other = links; other < links + inventory->count;
		     other++)
			if (other->lanes > own->lanes &&
			    streq(nonempty(own->model.text), other->model.text))
				gpu_report_add(report, i, GPU_NARROW_BUS,
					       "x%u, where another GPU has x%u", own->lanes,
					       other->lanes);
	}
}
