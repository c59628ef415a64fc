/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_CLI_ADMIN_H
#define TRAINRIG_CLI_ADMIN_H

int doctor_main(int argc, char **argv);
int report_main(int argc, char **argv);

#endif
