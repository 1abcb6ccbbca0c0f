/* fuzz TARGET [-FLAG=VALUE...] [CORPUS | INPUT...]: libFuzzer's entry points. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "jail.h"
#include "seeds.h"

enum {
    EXIT_SKIPPED = 125 /* libFuzzer ends with 77 after a finding */
};

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

static GHashTable *targets;
static const Parser *parsers;
static int messages; /* standard error, which libFuzzer takes away from the parsers */

void fuzz_add_target(const char *name, const Parser *its_parsers)
{
    if (!targets)
        targets = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(targets, (void *)name, (void *)its_parsers);
}

static const Parser *find_parser(const char *data, gsize size)
{
    for (const Parser *parser = parsers; parser->name; parser++) {
        gsize length = strlen(parser->name);
        if (size > length && data[length] == '\n' && memcmp(data, parser->name, length) == 0)
            return parser;
    }
    return NULL;
}

/* Returns the parser if it understood the input. */
static const Parser *run(const char *data, gsize size)
{
    const Parser *parser = find_parser(data, size);
    if (!parser)
        return NULL;
    gsize start = strlen(parser->name) + 1;
    g_autofree char *text = memcpy(g_malloc0(size - start + 1), data + start, size - start);
    stand_ins_reset();
    jail_enter();
    gboolean understood = parser->parse((Input){text, size - start});
    jail_leave();
    return understood ? parser : NULL;
}

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size)
{
    run((const char *)data, size);
    return 0;
}

/* Fails if a format has changed so that no seed gets into its parser any more. */
static char *plant_seeds(const char *target, const char *scratch)
{
    g_autoptr(GPtrArray) seeds = seeds_load(target, parsers);
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < seeds->len; i++) {
        Input seed;
        seed.text = (char *)g_bytes_get_data(seeds->pdata[i], &seed.size);
        if (!find_parser(seed.text, seed.size))
            g_error("seed %u of %s names no parser", i + 1, target);
        g_autofree char *path = g_strdup_printf("%s/seeds/%03u", scratch, i + 1);
        input_save(seed, path);
        g_hash_table_add(reached, (void *)run(seed.text, seed.size));
    }
    for (const Parser *parser = parsers; parser->name; parser++) {
        if (!g_hash_table_contains(reached, parser))
            g_error("%s understands none of its seeds (mend tests/fuzz/seeds/%s.txt)", parser->name, target);
    }
    return g_build_filename(scratch, "seeds", NULL);
}

/* GLib warns of calls that break its contracts, so a warning is a finding too. */
static void on_message(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *message,
                       G_GNUC_UNUSED void *unused)
{
    if (!(level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING)))
        return;
    dprintf(messages, "fuzz: %s\n", message);
    abort();
}

static void choose_target(const char *name)
{
    if (name && (parsers = g_hash_table_lookup(targets, name)))
        return;
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(targets), (GCompareFunc)strcmp);
    fputs("usage: fuzz TARGET [-FLAG=VALUE...] [CORPUS | INPUT...]\ntargets:", stderr);
    for (const GList *item = names; item; item = item->next)
        fprintf(stderr, " %s", (const char *)item->data);
    fputs("\n", stderr);
    exit(2);
}

/* Paths become absolute, since the jail is to be the current directory. Returns whether any is an input. */
static gboolean add_arguments(GPtrArray *words, char **arguments)
{
    g_autofree char *here = g_get_current_dir();
    gboolean has_inputs = FALSE;
    for (; *arguments; arguments++) {
        gboolean is_relative = **arguments != '-' && **arguments != '/';
        g_ptr_array_add(words, is_relative ? g_build_filename(here, *arguments, NULL) : *arguments);
        has_inputs |= g_file_test(*arguments, G_FILE_TEST_IS_REGULAR);
    }
    return has_inputs;
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    static GPtrArray *words;
    const char *target = (*arguments)[1];
    choose_target(target);
    messages = dup(STDERR_FILENO);
    g_log_set_default_handler(on_message, NULL);
    g_setenv("TZ", "UTC0", TRUE);
    g_setenv("PATH", "/bin", TRUE);
    json_object_seed(1);

    words = g_ptr_array_new();
    g_ptr_array_add(words, **arguments);
    g_ptr_array_add(words, "-max_len=8192");
    g_ptr_array_add(words, "-close_fd_mask=3");
    gboolean has_inputs = add_arguments(words, *arguments + 2);
    const char *scratch = jail_build();
    if (!scratch) {
        fputs("[  SKIPPED ] fuzzing needs root or a user namespace\n", stderr);
        exit(EXIT_SKIPPED);
    }
    fprintf(stderr, "fuzz: an input that fails is left in %s/jail\n", scratch);
    if (!has_inputs)
        g_ptr_array_add(words, plant_seeds(target, scratch));
    *count = (int)words->len;
    g_ptr_array_add(words, NULL);
    *arguments = (char **)words->pdata;
    return 0;
}
