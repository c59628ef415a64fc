/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_ADMIN_PLUGIN_FILE_H
#define TRAINRIG_ADMIN_PLUGIN_FILE_H

#include "base/parse.h"

/*
 * The Slurm release that the SPANK plugin at PATH was built for, as VERSION_OF(). Reads the file
 * and runs none of it. Returns 0, or -1 with "PATH: cause" in ERROR.
 */
int plugin_file_release(const char *path, unsigned *release, struct error *error);

/* The same for a file's bytes. False unless they are a plugin for this machine's word size. */
bool plugin_image_release(struct span image, unsigned *release);

#endif
