#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"

void unit_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void unit_assert_contains(const char *file, int line, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        unit_fail(file, line, "expected \"%s\" in \"%s\"", part, text ? text : "(nothing)");
}

char *scratch_new(void)
{
    g_autoptr(GError) error = NULL;
    char *directory = g_dir_make_tmp("jobtrail-test.XXXXXX", &error);
    assert_no_error(error);
    return directory;
}

void scratch_clear(char **directory)
{
    directory_remove(*directory);
    g_clear_pointer(directory, g_free);
}

char *scratch_write(const char *directory, const char *name, const char *data, gssize size)
{
    char *path = g_build_filename(directory, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    if (directory_make_private(parent, &error))
        file_replace(path, data, size < 0 ? strlen(data) : (gsize)size, FILE_ATOMIC, &error);
    assert_no_error(error);
    return path;
}
