/* A diff in a few words. */
#include <string.h>

#include "insight/diff/diff.h"

enum {
    MOST_NAMED = 3,
    LONGEST_VALUE = 24,
};

/* What most often breaks a job comes first. */
static const Section likeliest[] = {
    SECTION_SCRIPT, SECTION_MODULES,   SECTION_PACKAGES,    SECTION_EXECUTABLES, SECTION_REQUEST,
    SECTION_INPUTS, SECTION_LIBRARIES, SECTION_ENVIRONMENT, SECTION_NODES,       SECTION_KERNEL,
};

static const char *const nouns[SECTION_COUNT] = {
    [SECTION_SCRIPT] = "the",
    [SECTION_REQUEST] = "the",
    [SECTION_ENVIRONMENT] = "the variable",
    [SECTION_MODULES] = "the module",
    [SECTION_EXECUTABLES] = "the program",
    [SECTION_LIBRARIES] = "the library",
    [SECTION_PACKAGES] = "the package",
    [SECTION_INPUTS] = "the input",
    [SECTION_NODES] = "the",
    [SECTION_KERNEL] = "the",
};

static gboolean is_brief(const char *value)
{
    return value && *value && strlen(value) <= LONGEST_VALUE;
}

static void describe(GString *text, const Difference *difference)
{
    gboolean is_setting = difference->section == SECTION_MODULES && strchr(difference->name, ' ');
    g_string_append_printf(text, "%s %s", is_setting ? "the" : nouns[difference->section], difference->name);
    if (difference->change != CHANGE_CHANGED)
        g_string_append(text, difference->change == CHANGE_ADDED ? " (new)" : " (gone)");
    else if (is_brief(difference->before) && is_brief(difference->after))
        g_string_append_printf(text, " (%s to %s)", difference->before, difference->after);
}

char *diff_summarize(const Diff *diff)
{
    g_autoptr(GPtrArray) causes = g_ptr_array_new();
    for (gsize rank = 0; rank < G_N_ELEMENTS(likeliest); rank++) {
        for (guint i = 0; i < diff->differences->len; i++) {
            Difference *difference = diff->differences->pdata[i];
            if (difference->section == likeliest[rank] && difference->may_be_cause)
                g_ptr_array_add(causes, difference);
        }
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(causes->len, MOST_NAMED); i++) {
        g_string_append(text, i == 0 ? "" : i + 1 == causes->len ? " and " : ", ");
        describe(text, causes->pdata[i]);
    }
    if (causes->len > MOST_NAMED)
        g_string_append_printf(text, " and %u more", causes->len - MOST_NAMED);
    return g_string_free(text, text->len == 0);
}
