/* Text from people, boards and traces, made safe for where it is going. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* UTF-8 with plain newlines from a file's bytes, whatever its BOM or line ends; NULL if binary. */
char *tr_text_decode(const void *data, size_t size);

/* Appends text with control characters and invalid UTF-8 as \xNN. A size of -1 means to the NUL. */
void tr_text_append_printable(GString *out, const char *text, gssize size);
char *tr_text_printable_new(const char *text);
/* The same, but newlines and tabs pass. */
char *tr_text_printable_lines_new(const char *text);

/* The text with only its invalid UTF-8 as \xNN. */
char *tr_text_valid_new(const char *text);

/* Appends word so that a POSIX shell reads it back unchanged. All shell text is built with it. */
void tr_shell_append(GString *out, const char *word);
char *tr_shell_join_new(const char *const *argv);

/* Frees *string and puts a copy of text in its place. */
void tr_string_replace(char **string, const char *text);

/* Sorts an array of strings by their bytes. */
void tr_strings_sort(GPtrArray *strings);
/* An array that owns copies of them. */
GPtrArray *tr_strings_copy(const GPtrArray *strings);
bool tr_strings_contain(const GPtrArray *strings, const char *text);
char *tr_strings_join_new(const GPtrArray *strings, const char *separator);
