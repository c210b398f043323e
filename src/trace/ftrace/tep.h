/* SPDX-License-Identifier: MIT */
/*
 * Giving a format to libtraceevent. Its parser trusts the text, so it gets only text that we have
 * written anew from what our own parser understood.
 */
#pragma once

struct ftrace_format;
struct tep_event;
struct tep_handle;

/* Both return NULL on failure. The event belongs to tep. */
struct tep_event *ftrace_tep_add_format(struct tep_handle *tep, const char *name,
					const struct ftrace_format *format);
/* From the text of a kernel's "format" file, without its print format. */
struct tep_event *ftrace_tep_add_fields(struct tep_handle *tep, const char *text);
