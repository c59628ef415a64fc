# SPDX-License-Identifier: Apache-2.0
# iniparser has a .pc file only from 4.2.2, and distributions put its header in two places.
AC_DEFUN([TRAINRIG_INIPARSER], [
  PKG_CHECK_MODULES([INIPARSER], [iniparser], [], [
    AC_CHECK_LIB([iniparser], [iniparser_load], [INIPARSER_LIBS=-liniparser],
      [AC_MSG_ERROR([iniparser not found: install libiniparser-dev or iniparser-devel])])])
  AC_CHECK_HEADERS([iniparser/iniparser.h])
])
