# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += \
	lib/model/rehearsal.c lib/subjects/rehearse/outcome.c lib/subjects/rehearse/rehearse.c \
	lib/submit/rehearse.c lib/report/rehearsal.c
cli_trainrig_SOURCES += cli/rehearse.c
plugin_spank_trainrig_la_SOURCES += plugin/rehearse.c

if HAVE_REHEARSAL
noinst_LTLIBRARIES += lib/rehearsal/libjob.la
lib_rehearsal_libjob_la_SOURCES = \
	lib/rehearsal/hostlist.c lib/rehearsal/job.c lib/rehearsal/kit.c lib/rehearsal/srun.c \
	lib/rehearsal/stand_in.c lib/rehearsal/variables.c

pkglibexec_PROGRAMS += lib/rehearsal/sandbox lib/rehearsal/stand-in
lib_rehearsal_sandbox_SOURCES = \
	lib/rehearsal/main.c lib/rehearsal/sandbox.c lib/rehearsal/tree.c lib/rehearsal/view.c \
	lib/rehearsal/watch.c
lib_rehearsal_sandbox_LDADD = lib/rehearsal/libjob.la lib/libcore.la $(REHEARSAL_LIBS)
lib_rehearsal_stand_in_SOURCES = lib/rehearsal/stand_in_main.c
lib_rehearsal_stand_in_LDADD = lib/rehearsal/libjob.la lib/libcore.la

stopdriverdir = $(pkglibdir)
stopdriver_LTLIBRARIES = lib/node/device/stop_driver.la
lib_node_device_stop_driver_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

rehearsaldir = $(pkgdatadir)/rehearsal
dist_rehearsal_DATA = \
	lib/rehearsal/share/apptainer-env.sh lib/rehearsal/share/start.pth \
	lib/rehearsal/share/start.py lib/rehearsal/share/watch.bash

# No job loads these, so the plugin carries no copy of them.
rehearsalhookdir = $(hookpackagedir)
dist_rehearsalhook_DATA = \
	plugin/python/trainrig/rehearse.py plugin/python/trainrig/rehearse_events.py \
	plugin/python/trainrig/rehearse_torch.py
endif
