#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "fuzz.h"
#include "program/settings.h"

#define FILE_START "--- "
#define LINK_ARROW " -> "

/* Ends the input at `at`, and returns what follows after `skipped` bytes. A NULL `at` is its end. */
static Input cut(Input *input, char *at, gsize skipped)
{
    if (!at)
        return (Input){input->text + input->size, 0};
    Input rest = {at + skipped, input->text + input->size - at - skipped};
    *at = '\0';
    input->size = at - input->text;
    return rest;
}

char *input_take_line(Input *input)
{
    Input line = *input;
    *input = cut(&line, memchr(line.text, '\n', line.size), 1);
    return line.text;
}

GBytes *input_bytes(Input input)
{
    return g_bytes_new_take(memcpy(g_malloc0(input.size + 1), input.text, input.size), input.size);
}

GBytes *input_exact_bytes(Input input)
{
    return g_bytes_new(input.text, input.size);
}

GBytes *input_list(Input input)
{
    g_autofree char *items = g_malloc(input.size + 1);
    for (gsize i = 0; i < input.size; i++)
        items[i] = input.text[i] == '\n' ? '\0' : input.text[i] == '\0' ? '\n' : input.text[i];
    return list_new(items, input.size);
}

static void make_parents(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
}

const char *input_save(Input input, const char *path)
{
    make_parents(path);
    auto_descriptor file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);
    struct timespec written = {(FUZZ_NOW_US - G_TIME_SPAN_HOUR) / G_USEC_PER_SEC};
    file_write_all(file, input.text, input.size);
    futimens(file, (struct timespec[]){written, written});
    return path;
}

static void make_file(Input file)
{
    char *path = input_take_line(&file), *arrow = strstr(path, LINK_ARROW);
    if (strstr(path, FUZZ_KEPT) || strlen(path) > 200)
        return;
    if (!arrow) {
        input_save(file, path);
        return;
    }
    *arrow = '\0';
    make_parents(path);
    if (symlink(arrow + strlen(LINK_ARROW), path) != 0)
        g_debug("no link %s", path);
}

static Input cut_at_next_file(Input *input)
{
    return cut(input, memmem(input->text, input->size, "\n" FILE_START, strlen("\n" FILE_START)),
               strlen("\n" FILE_START));
}

Input input_make_files(Input input)
{
    Input rest = g_str_has_prefix(input.text, FILE_START) ? cut(&input, input.text, strlen(FILE_START))
                                                          : cut_at_next_file(&input);
    while (rest.size > 0) {
        Input file = rest;
        rest = cut_at_next_file(&file);
        make_file(file);
    }
    return input;
}

Config *fuzz_config(const char *text)
{
    g_autoptr(GError) error = NULL;
    Config *config = settings_load(input_save((Input){(char *)text, strlen(text)}, "/fuzz.conf"), &error);
    if (!config)
        g_error("%s", error->message);
    return config;
}

const Config *fuzz_default_config(void)
{
    static Config *config;
    return config ? config : (config = fuzz_config(""));
}
