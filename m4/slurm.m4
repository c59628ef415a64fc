# SPDX-License-Identifier: Apache-2.0
# Finds Slurm's headers and commands, and decides where the plugin goes.
AC_DEFUN([TRAINRIG_SLURM], [
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed @<:@/usr@:>@])],
    [], [with_slurm=/usr])
  AS_CASE([$with_slurm], [/*], [], [AC_MSG_ERROR([--with-slurm needs an absolute path])])
  AS_IF([test "$with_slurm" != /usr], [SLURM_CFLAGS="-isystem $with_slurm/include"])
  AC_SUBST([SLURM_CFLAGS])
  AC_SUBST([slurmbindir], [$with_slurm/bin])

  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS"
  AC_CHECK_HEADER([slurm/spank.h], [],
    [AC_MSG_ERROR([slurm/spank.h not found: install libslurm-dev or slurm-devel, or give --with-slurm])])
  dnl Before 21.08, only slurm.h has the version.
  AC_COMPUTE_INT([slurm_number], [SLURM_VERSION_NUMBER], [#include <slurm/slurm.h>],
    [AC_MSG_ERROR([cannot read Slurm's version from its headers])])
  CPPFLAGS=$saved_CPPFLAGS
  SLURM_RELEASE=$(printf '%d.%02d' $((slurm_number / 65536)) $((slurm_number / 256 % 256)))
  AS_IF([test "$slurm_number" -lt $((21 * 65536 + 8 * 256))],
    [AC_MSG_ERROR([these are the headers of Slurm $SLURM_RELEASE, and trainrig needs 21.08 or later: give a newer one with --with-slurm])])
  AC_MSG_NOTICE([building for Slurm $SLURM_RELEASE])
  AC_SUBST([SLURM_RELEASE])
  AC_DEFINE_UNQUOTED([SLURM_RELEASE], ["$SLURM_RELEASE"], [The Slurm release that the plugin loads in.])

  AC_ARG_WITH([spank-dir],
    [AS_HELP_STRING([--with-spank-dir=DIR], [where the plugin goes @<:@LIBDIR/slurm@:>@])],
    [spankdir=$withval], [spankdir='${libdir}/slurm'])
  AC_SUBST([spankdir])
])
