/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The node's GPUs as the kernel lists them. Reading the list starts no GPU, and a device cgroup
 * hides nothing in it.
 */
#pragma once

#include "subjects/gpu/gpu.h"

struct inventory {
	size_t count;		  /* 0 if there is no list, or it is odd */
	struct gpu gpus[GPU_MAX]; /* index, minor, pci and perhaps uuid, in the order of the bus */
};

/* The length of the list. Unlike reading it, this can't block in the driver. */
size_t inventory_count(const struct gpu_settings *settings);

/* True if the node has accelerators that are not NVIDIA's. */
bool inventory_has_other_vendor(const struct gpu_settings *settings);

/* False if the caller may not open the GPU's device file, as in a cgroup. It starts no GPU. */
bool inventory_may_open(const struct gpu_settings *settings, const struct gpu *gpu);

/* Leaves out the GPUs that the site has told the driver to exclude. */
void inventory_read(const struct gpu_settings *settings, struct inventory *out);

/* The entry with GPU's address or UUID, or NULL. */
const struct gpu *inventory_find(const struct inventory *inventory, const struct gpu *gpu);

/* Adds a sign for each GPU of REPORT whose link is narrower than it could be, and than a sibling's.
 */
void inventory_compare_widths(const struct gpu_settings *settings,
			      const struct inventory *inventory, struct gpu_report *report);

/* True if a listed GPU no longer answers on the bus. */
bool inventory_has_silent(const struct gpu_settings *settings, const struct inventory *inventory);
