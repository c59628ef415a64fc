# SPDX-License-Identifier: Apache-2.0
AC_PREREQ([2.69])
AC_INIT([trainrig], [0.2.0])
AC_CONFIG_SRCDIR([lib/model/findings.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

TRAINRIG_SLURM
TRAINRIG_INIPARSER
TRAINRIG_CUDA
TRAINRIG_LUA
TRAINRIG_REHEARSAL
PKG_CHECK_MODULES([JSON_C], [json-c >= 0.13])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
dnl cmocka 2 deprecates assertions whose replacements cmocka 1 lacks.
CMOCKA_CFLAGS="$CMOCKA_CFLAGS -DCMOCKA_DISABLE_DEPRECATION_WARNINGS"
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_cuda" = yes], [gpu_check=yes],
  [gpu_check='NO: for that, give --with-cuda=$(contrib/setup/nvidia-headers)'])
AC_MSG_NOTICE([this build has

  the plugin, for Slurm     $SLURM_RELEASE
  the GPU check             $gpu_check
  its all-reduce test       $have_nccl
  the controller's filter   ${LUA_VERSION:+for Lua }${LUA_VERSION:-no}
  rehearsals                $have_rehearsal
  make check                $have_cmocka
])
