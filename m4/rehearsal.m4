# SPDX-License-Identifier: Apache-2.0
# Finds what the sandbox of `trainrig rehearse` needs. libfuse takes a mounted descriptor from 3.3.
AC_DEFUN([TRAINRIG_REHEARSAL], [
  AC_ARG_ENABLE([rehearsal],
    [AS_HELP_STRING([--disable-rehearsal],
      [build no sandbox for 'trainrig rehearse' @<:@built if libfuse 3 and libseccomp are found@:>@])],
    [], [enable_rehearsal=auto])

  have_rehearsal=no
  AS_IF([test "$enable_rehearsal" != no], [
    PKG_CHECK_MODULES([REHEARSAL], [fuse3 >= 3.3 libseccomp], [have_rehearsal=yes], [
      AS_IF([test "$enable_rehearsal" = yes], [AC_MSG_ERROR([$REHEARSAL_PKG_ERRORS])])
      have_rehearsal='NO: for that, install the headers of libfuse 3 and libseccomp'])])
  REHEARSAL_CFLAGS=$(echo " $REHEARSAL_CFLAGS" | sed 's/ -I/ -isystem /g')
  AM_CONDITIONAL([HAVE_REHEARSAL], [test "$have_rehearsal" = yes])
])
