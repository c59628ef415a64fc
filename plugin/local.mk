# SPDX-License-Identifier: Apache-2.0
spank_LTLIBRARIES = plugin/spank_trainrig.la
plugin_spank_trainrig_la_SOURCES = \
	plugin/abort.c plugin/client.c plugin/cmdline.c plugin/dispatch.c plugin/hetjob.c \
	plugin/hook_copy.c plugin/stepd.c plugin/submit.c plugin/task.c plugin/task_exit.c \
	plugin/srun_exit.c plugin/watch.c
plugin_spank_trainrig_la_LIBADD = lib/libcore.la -ldl
plugin_spank_trainrig_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,-z,now \
	-Wl,--version-script=$(srcdir)/plugin/exports.map
EXTRA_plugin_spank_trainrig_la_DEPENDENCIES = plugin/exports.map
EXTRA_DIST += plugin/exports.map

# The hook is installed, and also built into the plugin, which copies it out for containers.
hookdir = $(pkgdatadir)/python
dist_hook_DATA = plugin/python/sitecustomize.py
hookpackagedir = $(hookdir)/trainrig
dist_hookpackage_DATA = \
	plugin/python/trainrig/__init__.py plugin/python/trainrig/attach.py \
	plugin/python/trainrig/entry.py plugin/python/trainrig/exception.py \
	plugin/python/trainrig/failure.py plugin/python/trainrig/flight.py \
	plugin/python/trainrig/process.py plugin/python/trainrig/records.py \
	plugin/python/trainrig/report.py plugin/python/trainrig/session.py \
	plugin/python/trainrig/settings.py plugin/python/trainrig/steps.py \
	plugin/python/trainrig/summary.py plugin/python/trainrig/window.py \
	plugin/python/trainrig/stack.py plugin/python/trainrig/watch.py
hook_sources = $(dist_hook_DATA) $(dist_hookpackage_DATA)
dist_pkgdata_DATA = plugin/apptainer-env.sh
BUILT_SOURCES += plugin/hook_files.inc
CLEANFILES += plugin/hook_files.inc
EXTRA_DIST += plugin/python/embed

plugin/hook_files.inc: plugin/python/embed $(hook_sources)
	$(AM_V_GEN)$(MKDIR_P) plugin && (cd $(srcdir) && plugin/python/embed $(hook_sources)) >$@.tmp && mv $@.tmp $@
