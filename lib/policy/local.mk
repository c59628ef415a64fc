# SPDX-License-Identifier: Apache-2.0
lib_libcore_la_SOURCES += lib/policy/line.c lib/policy/line.h lib/policy/policy.c lib/policy/policy.h
