# SPDX-License-Identifier: Apache-2.0
# These directories go into the tarball whole, less what a build in the source tree leaves there.
dist-hook:
	cd $(srcdir) && find contrib docs etc tests .ci .clang-format .clang-tidy ruff.toml \
		\( -name .deps -o -name .libs -o -name __pycache__ \) -prune -o -type f \
		! -name .dirstamp ! -name '*.o' ! -name '*.l[ao]' ! -name '*.trs' ! -name '*~' \
		! -path 'tests/*/test_*.log' -print | while read -r file; do \
		test -e "$$file.c" || test -e "$(abs_builddir)/$(distdir)/$$file" || \
		cp -p --parents "$$file" "$(abs_builddir)/$(distdir)" || exit; done

# For tests/run, which counts the tests inside each program.
list-tests:
	@echo $(unit_tests)
.PHONY: list-tests
