#include "capture/preload/library/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

long system_call(long number, const long arguments[6])
{
    int programs_errno = errno;
    long result =
        syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    if (result == -1)
        result = -errno;
    errno = programs_errno;
    return result;
}

bool scratch_open(Scratch *scratch, size_t size)
{
    long start = SYSTEM(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *scratch = (Scratch){(char *)start, 0, size};
    return start > 0;
}

void scratch_close(Scratch *scratch)
{
    SYSTEM(munmap, scratch->start, scratch->size);
}

static size_t end_text(char *buffer, long length)
{
    buffer[length > 0 ? length : 0] = '\0';
    return length > 0 ? length : 0;
}

size_t system_read_file(const char *path, char *buffer, size_t size)
{
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return end_text(buffer, 0);
    long length = SYSTEM(read, file, buffer, size - 1);
    SYSTEM(close, file);
    return end_text(buffer, length);
}

size_t system_read_link(int directory, const char *path, char *buffer, size_t size)
{
    return end_text(buffer, SYSTEM(readlinkat, directory, path, buffer, size - 1));
}

char *system_format_number(char text[24], uint64_t number)
{
    size_t length = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    for (text[length] = '\0'; length > 0; number /= 10)
        text[--length] = (char)('0' + number % 10);
    return text;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

uint64_t system_next_number(const char **at)
{
    uint64_t number = 0;
    while (**at && !is_digit(**at))
        ++*at;
    for (; is_digit(**at); ++*at)
        number = number * 10 + (**at - '0');
    return number;
}

char *const *system_find_variable(char *const *environment, const char *prefix)
{
    for (size_t length = strlen(prefix); environment && *environment; environment++) {
        if (**environment == *prefix && strncmp(*environment, prefix, length) == 0)
            return environment;
    }
    return NULL;
}
