/* SPDX-License-Identifier: MIT */
#pragma once

/* A C++ name as it was written; a copy of any other. */
char *tr_demangle_new(const char *name);
