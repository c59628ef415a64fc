# SPDX-License-Identifier: Apache-2.0
man_MANS = docs/trainrig.1 docs/trainrig.conf.5 docs/trainrig.7 docs/spank_trainrig.8
$(man_MANS): %: %.in Makefile
	$(AM_V_GEN)$(substitute)
CLEANFILES += $(man_MANS)

test_tools += tests/tools/print_keys
