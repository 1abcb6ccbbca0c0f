/* The question "rollups": enough to answer the reports on software elsewhere, under any filter by whole days.
 */
#include "api/document.h"
#include "api/report_groups.h"
#include "api/report_kinds.h"
#include "api/rollups/anonymous.h"
#include "api/rollups/columns.h"
#include "base/compress.h"

#define FORMAT 1

static const struct {
    const char *name;
    const char *report;
} facets[FACET_COUNT] = {
    {"versions", "versions"},       {"modules", "modules"},   {"libraries", "libraries"},
    {"library_modules", "modules"}, {"packages", "packages"},
};

static const struct {
    const char *name;
    const char *field;
} traits[TRAIT_COUNT] = {
    {"people", "uid"},           {"users", "user"}, {"clusters", "cluster"}, {"accounts", "account"},
    {"partitions", "partition"}, {"sizes", "size"}, {"nodes", "nodes"},
};

static void put_labels(json_t *document, const Gathered *gathered, Facet facet)
{
    const ReportKind *kind = report_kind_find(facets[facet].report, NULL);
    json_t *labels = json_put_array(document, facets[facet].name);
    for (guint32 i = 0; i < numbering_count(&gathered->labels[facet]); i++)
        report_kind_put_label(kind, json_add_object(labels), gathered->labels[facet].values->pdata[i]);
}

static void put_trait(json_t *object, Trait trait, const void *value)
{
    if (trait == TRAIT_PERSON) {
        json_put_number(object, traits[trait].field, *(const gint64 *)value);
    } else if (trait == TRAIT_SIZE || trait == TRAIT_NODES) {
        gint64 size = *(const gint64 *)value;
        report_put_group(object, &(ReportQuestion){.by = trait == TRAIT_SIZE ? BY_SIZE : BY_NODES}, UNKNOWN,
                         &(Cohort){.size = size, .nodes = size});
    } else {
        json_put_text(object, traits[trait].field, value);
    }
}

static json_t *describe(const Request *request, const ReportQuestion *question, Gathered *gathered)
{
    json_t *document = json_pack("{si}", "format", FORMAT);
    document_put_time(document, "written", g_get_real_time(), CLOCK_SECONDS);
    document_put_time(document, "since", question->since_us, CLOCK_SECONDS);
    document_put_time(document, "until", question->until_us, CLOCK_SECONDS);
    const Cohort *only = &question->only;
    document_put_boolean(document, "all_jobs",
                         request->viewer->administrator && cohort_equal(only, &COHORT_ANY));
    for (Facet facet = 0; facet < FACET_COUNT; facet++)
        put_labels(document, gathered, facet);
    json_t *installed = json_put_array(document, "site_modules");
    for (const char *const *module = rules_modules(request->rules); *module; module++)
        json_put_text(json_add_object(installed), "module", *module);
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++) {
        json_t *values = json_put_array(document, traits[trait].name);
        for (guint32 i = 0; i < numbering_count(&gathered->traits[trait]); i++)
            put_trait(json_add_object(values), trait, numbering_get(&gathered->traits[trait], i, NULL));
    }
    g_autoptr(GBytes) numbers = columns_pack(gathered);
    g_autoptr(GBytes) packed = compress_bytes(g_bytes_get_data(numbers, NULL), g_bytes_get_size(numbers));
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    json_put_text(document, "numbers", text);
    return document;
}

static json_t *answer(const Request *request, GError **error)
{
    ReportQuestion question;
    gboolean anonymous = FALSE;
    if (!report_read_jobs(request, &question, error) ||
        !request_flag(request, "anonymous", &anonymous, error))
        return NULL;
    g_autoptr(Gathered) gathered = gather(request, question, error);
    if (!gathered)
        return NULL;
    g_autoptr(json_t) document = describe(request, &question, gathered);
    document_put_boolean(document, "anonymous", anonymous);
    return !anonymous || make_anonymous(request, document, error) ? g_steal_pointer(&document) : NULL;
}

static const char *const parameters[] = {"since",     "until", "cluster",   "account",
                                         "partition", "user",  "anonymous", NULL};

const Question question_rollups = {"rollups", parameters, answer, RULES_ALWAYS};
