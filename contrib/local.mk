# SPDX-License-Identifier: Apache-2.0
# Makes $@ from $@.in, with the paths of this installation. configure would leave ${prefix} in them.
substitute = $(MKDIR_P) $(@D) && sed -e 's|@bindir[@]|$(bindir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g' -e 's|@spankdir[@]|$(spankdir)|g' \
	-e 's|@pkgdatadir[@]|$(pkgdatadir)|g' -e 's|@pkglibdir[@]|$(pkglibdir)|g' \
	-e 's|@pkglibexecdir[@]|$(pkglibexecdir)|g' \
	-e 's|@VERSION[@]|$(VERSION)|g' -e 's|@SLURM_RELEASE[@]|$(SLURM_RELEASE)|g' \
	$(srcdir)/$@.in >$@.tmp && mv $@.tmp $@
substituted = etc/plugstack.conf contrib/job_submit/filter.lua contrib/job_submit/job_submit.lua
$(substituted): %: %.in Makefile
	$(AM_V_GEN)$(substitute)
CLEANFILES += $(substituted)

# Nothing goes into sysconfdir: trainrig is inactive until the admin includes the snippet.
pkgdata_DATA = etc/plugstack.conf etc/trainrig.conf

completiondir = $(datadir)/bash-completion/completions
completion_DATA = contrib/completion/trainrig

# The module takes Lua's functions from slurmctld, which has loaded its own Lua.
if HAVE_LUA
pkgdata_DATA += contrib/job_submit/filter.lua contrib/job_submit/job_submit.lua
luamoduledir = $(pkglibdir)/lua/$(LUA_VERSION)
luamodule_LTLIBRARIES = contrib/job_submit/trainrig.la
contrib_job_submit_trainrig_la_SOURCES = contrib/job_submit/module.c
contrib_job_submit_trainrig_la_CPPFLAGS = $(AM_CPPFLAGS) $(LUA_CFLAGS)
contrib_job_submit_trainrig_la_LIBADD = lib/libcore.la
contrib_job_submit_trainrig_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -Wl,-z,now \
	-Wl,--version-script=$(srcdir)/contrib/job_submit/exports.map
EXTRA_contrib_job_submit_trainrig_la_DEPENDENCIES = contrib/job_submit/exports.map
endif
