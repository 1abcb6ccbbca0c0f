/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* cmocka's macro of this name would hide base/error.h's function. fail_msg does its work. */
#undef fail
#undef fail_msg
#define fail_msg(...) unit_fail(__FILE__, __LINE__, __VA_ARGS__)
void unit_fail(const char *file, int line, const char *format, ...) G_GNUC_PRINTF(3, 4) G_GNUC_NORETURN;

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

#define assert_no_error(error) ((error) ? fail_msg("unexpected error: %s", (error)->message) : (void)0)
#define assert_contains(text, part) unit_assert_contains(__FILE__, __LINE__, text, part)
#define assert_error_contains(error, part) assert_contains((error) ? (error)->message : NULL, part)
void unit_assert_contains(const char *file, int line, const char *text, const char *part);

/* A new empty directory, which `auto_scratch char *directory = scratch_new();` removes again. */
char *scratch_new(void);
void scratch_clear(char **directory);
#define auto_scratch __attribute__((cleanup(scratch_clear)))

/* Writes the file, making its directories, and returns its path. A `size` of -1 means up to the NUL. */
char *scratch_write(const char *directory, const char *name, const char *data, gssize size);

/* A list in the form of base/list.h. */
#define LIST(...) list_from_strv((const char *const[]){__VA_ARGS__, NULL})
