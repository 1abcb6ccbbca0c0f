#include "sink/choice.h"

#include "base/error.h"
#include "record/schema.h"

enum {
    CHOICE_COUNT = RECORD_KIND_COUNT + 2
};
G_STATIC_ASSERT(CHOICE_COUNT <= 8 * sizeof(RecordChoice));

static const char *name_of(guint bit)
{
    if (bit < RECORD_KIND_COUNT)
        return record_schema(bit)->name;
    return CHOICE_OF(bit) == CHOICE_JOB ? "job" : "running";
}

static RecordChoice find_name(const char *word, RecordChoice offered, GError **error)
{
    if (g_ascii_strcasecmp(word, "all") == 0)
        return offered;
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint bit = 0; bit < CHOICE_COUNT; bit++) {
        if (!(offered & CHOICE_OF(bit)))
            continue;
        if (g_ascii_strcasecmp(word, name_of(bit)) == 0)
            return CHOICE_OF(bit);
        g_string_append_printf(known, " %s", name_of(bit));
    }
    fail(error, ERROR_INVALID, "this type of sink has no records called \"%s\" (write all, or some of:%s)",
         word, known->str);
    return 0;
}

RecordChoice record_choice_read(const SinkSettings *settings, RecordChoice offered, RecordChoice fallback,
                                GError **error)
{
    gboolean has_section = settings->section && g_str_has_prefix(settings->section, "sink.");
    const char *text = has_section ? config_text(settings->config, settings->section, "records") : NULL;
    if (!text)
        return fallback;
    g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
    RecordChoice choice = 0;
    for (char **word = words; *word; word++) {
        RecordChoice named = **word ? find_name(*word, offered, error) : 0;
        if (**word && !named)
            return 0;
        choice |= named;
    }
    return choice ? choice : find_name(text, offered, error);
}

RecordBatch *record_choice_apply(RecordChoice choice, const RecordBatch *batch)
{
    if ((choice & CHOICE_ALL_KINDS) == CHOICE_ALL_KINDS)
        return g_ptr_array_ref((RecordBatch *)batch);
    RecordBatch *taken = record_batch_new();
    for (guint i = 0; i < batch->len; i++) {
        if (record_choice_takes(choice, batch->pdata[i]))
            g_ptr_array_add(taken, record_ref(batch->pdata[i]));
    }
    return taken;
}
