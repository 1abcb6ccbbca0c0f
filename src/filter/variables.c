#include "filter/variables.h"

#include <string.h>

#include "base/list.h"

void *variables_filter(const Conditions *conditions, Subject context, const void *record, gsize offset,
                       Omissions *omissions)
{
    GBytes *environment = G_STRUCT_MEMBER(GBytes *, record, offset);
    if (!environment || !conditions_use(conditions, TRAIT_VARIABLE))
        return record_ref(record);
    GString *kept = g_string_new(NULL);
    context.topic = ABOUT_VARIABLES;
    for (const char *item = NULL; (item = list_next(environment, item));) {
        g_autofree char *name = g_strndup(item, strcspn(item, "="));
        context.traits[TRAIT_VARIABLE] = name;
        if (conditions_keep(conditions, &context))
            list_append(kept, item);
        else
            tally_add(&omissions->tallies[OMITTED_VARIABLES], tally_key(0, name));
    }
    if (kept->len == g_bytes_get_size(environment)) {
        g_string_free(kept, TRUE);
        return record_ref(record);
    }
    void *copy = record_copy(record);
    g_bytes_unref(environment);
    G_STRUCT_MEMBER(GBytes *, copy, offset) = g_string_free_to_bytes(kept);
    return copy;
}
