# SPDX-License-Identifier: Apache-2.0
# Finds the headers of the Lua that slurmctld embeds, for the controller's filter.
AC_DEFUN([TRAINRIG_LUA], [
  AC_ARG_WITH([lua],
    [AS_HELP_STRING([--with-lua=PACKAGE],
      [pkg-config's name for the Lua that slurmctld uses, such as lua5.1; --without-lua builds
       no filter for the controller @<:@the one that job_submit_lua.so links@:>@])],
    [], [with_lua=auto])

  AS_CASE([$with_lua],
    [no], [lua_packages=],
    [auto|yes], [
      lua_packages="lua lua5.1 lua5.4 lua5.3"
      for lua_user in "$with_slurm"/lib*/slurm/job_submit_lua.so \
          "$with_slurm"/lib/*/slurm*/job_submit_lua.so; do
        lua_linked=$(${OBJDUMP:-objdump} -p "$lua_user" 2>/dev/null |
          sed -n 's/^ *NEEDED *liblua.*\(5\.@<:@1-9@:>@\).*/\1/p')
        AS_IF([test -n "$lua_linked"],
          [lua_packages="lua$lua_linked lua-$lua_linked lua"; break])
      done],
    [lua_packages=$with_lua])

  AC_MSG_CHECKING([for the headers of slurmctld's Lua])
  LUA_VERSION=
  for lua_package in $lua_packages; do
    lua_found=$($PKG_CONFIG --modversion "$lua_package" 2>/dev/null | cut -d. -f1-2)
    AS_IF([test -n "$lua_found" && test "${lua_linked:-$lua_found}" = "$lua_found"], [
      LUA_VERSION=$lua_found
      LUA_CFLAGS=$($PKG_CONFIG --cflags-only-I "$lua_package" | sed 's/^-I/-isystem /')
      break])
  done
  AC_MSG_RESULT([${LUA_VERSION:-no}])

  AS_CASE([$LUA_VERSION,$with_lua],
    [,no], [],
    [,auto], [AC_MSG_WARN([no headers for Lua $lua_linked: building no filter for the controller])],
    [,*], [AC_MSG_ERROR([pkg-config finds none of: $lua_packages])])
  AC_SUBST([LUA_VERSION])
  AC_SUBST([LUA_CFLAGS])
  AM_CONDITIONAL([HAVE_LUA], [test -n "$LUA_VERSION"])
])
