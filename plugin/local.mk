# SPDX-License-Identifier: Apache-2.0
spank_LTLIBRARIES = plugin/spank_trainrig.la
plugin_spank_trainrig_la_LIBADD = lib/libcore.la
plugin_spank_trainrig_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared \
	-Wl,--version-script=$(srcdir)/plugin/exports.map
EXTRA_plugin_spank_trainrig_la_DEPENDENCIES = plugin/exports.map
EXTRA_DIST += plugin/exports.map
