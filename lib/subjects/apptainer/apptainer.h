/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Brings a task's variables and the hook into Apptainer's containers, even under --cleanenv.
 *
 * A twin, APPTAINERENV_NAME, replaces whatever else the container would have had for NAME. So only
 * trainrig's own names and demanded allocator settings get one. Any other value travels under a
 * name of trainrig's, and plugin/apptainer-env.sh, which is mounted into the container, adds it.
 */
#pragma once

#include "subjects/subject.h"

extern const struct subject apptainer_subject;
