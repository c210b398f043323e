/* SPDX-License-Identifier: MIT */
/* For a header that only passes json-c values on. To use one, include base/json.h. */
#pragma once

typedef struct json_object json_object;
