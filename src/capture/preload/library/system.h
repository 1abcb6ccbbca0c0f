/* System calls that leave errno alone, are no cancellation points, and pass by other libraries' wrappers.
 * Nothing in the library calls malloc or takes a lock after its start, so it is safe wherever the functions
 * that it stands in for are: in signal handlers, and after vfork. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns a negated errno for a failure. */
long system_call(long number, const long arguments[6]);

#define SYSTEM(name, ...) SYSTEM_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(number, a, b, c, d, e, f, ...)                                                         \
    system_call(number, (const long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})

/* Memory that is only paid for where it is used, and spares a small stack. */
typedef struct {
    char *start;
    size_t used, size;
} Scratch;

bool scratch_open(Scratch *scratch, size_t size);
void scratch_close(Scratch *scratch);

/* Both end the text with a NUL and return its length, which is 0 after a failure. */
size_t system_read_file(const char *path, char *buffer, size_t size);
size_t system_read_link(int directory, const char *path, char *buffer, size_t size);

/* Writes the number, with a NUL, and returns `text`. */
char *system_format_number(char text[24], uint64_t number);

/* The first number in the text from `*at` on, which it moves behind it. */
uint64_t system_next_number(const char **at);

/* The address of the "NAME=value" for a `prefix` of "NAME=", or NULL. */
char *const *system_find_variable(char *const *environment, const char *prefix);
