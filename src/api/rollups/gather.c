/* A store tells of one topic at a time, with the same shares each time. So that those are kept once, a term
 * of a later pass is laid over an earlier one with the same figures. No question spans two passes, so any
 * such term will do, and one that finds none, as when a job has ended meanwhile, stands by itself. */
#include "api/rollups/gather.h"

#include <string.h>

#include "store/facts.h"

enum {
    PASS_FACETS = 2,
    PARTS_PER_ROW = 64, /* of a server's limit. In the answer, a part takes a few bytes */
};

static const NamerKind namers[FACET_COUNT] = {NAMER_VERSIONS, NAMER_MODULES, NAMER_LIBRARIES,
                                              NAMER_LIBRARY_MODULES, NAMER_PACKAGES};

static const struct {
    Topic topic;
    Facet first;
    int facets;
} passes[] = {
    {TOPIC_MODULES, FACET_VERSIONS, 2},
    {TOPIC_LIBRARIES, FACET_LIBRARIES, 2},
    {TOPIC_PACKAGES, FACET_PACKAGES, 1},
};

typedef struct {
    Witness witness;
    Labeller labeller;
    const Rules *rules;
    Gathered *gathered;
    Facet first;
    int facets;
    guint64 most_parts;
    GHashTable *earlier; /* by their hash, chains of the terms that are still free: each place, plus one */
    Term term;           /* the one that is being told; its parts are at the end of the others */
} Pass;

static int by_number(const void *a, const void *b)
{
    return compare_numbers(*(const guint32 *)a, *(const guint32 *)b);
}

static guint32 number_set(const Pass *pass, Facet facet, const Use *use)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    Namer namer = namer_of(namers[facet], pass->rules, NULL);
    namer.labeller.label(&namer.labeller, use, labels);
    if (labels->len == 0)
        return 0;
    g_autofree guint32 *set = g_new(guint32, labels->len);
    for (guint i = 0; i < labels->len; i++)
        set[i] = numbering_add(&pass->gathered->labels[facet], g_bytes_get_data(labels->pdata[i], NULL),
                               g_bytes_get_size(labels->pdata[i]));
    qsort(set, labels->len, sizeof *set, by_number);
    guint count = 1;
    for (guint i = 1; i < labels->len; i++) {
        if (set[i] != set[count - 1])
            set[count++] = set[i];
    }
    return numbering_add(&pass->gathered->sets[facet], set, count * sizeof *set);
}

/* Every program gets one label, which has the numbers of its sets. */
static void label_sets(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    const Pass *pass = (const Pass *)((const char *)labeller - offsetof(Pass, labeller));
    guint32 sets[PASS_FACETS] = {0};
    for (int i = 0; i < pass->facets; i++)
        sets[i] = number_set(pass, pass->first + i, use);
    g_ptr_array_add(labels, g_bytes_new(sets, sizeof sets));
}

static guint32 number_person(Numbering *people, gint64 uid, const char *user)
{
    g_autoptr(GString) key = g_string_new_len((const char *)&uid, sizeof uid);
    if (uid == UNKNOWN && user)
        g_string_append_len(key, user, (gssize)strlen(user) + 1);
    return numbering_add(people, key->str, key->len);
}

static guint32 number_cohort(Gathered *gathered, const Cohort *cohort)
{
    Numbering *traits = gathered->traits;
    const guint32 numbers[TRAIT_COUNT] = {
        number_person(&traits[TRAIT_PERSON], cohort->uid, cohort->user),
        numbering_add_text(&traits[TRAIT_USER], cohort->user),
        numbering_add_text(&traits[TRAIT_CLUSTER], cohort->cluster),
        numbering_add_text(&traits[TRAIT_ACCOUNT], cohort->account),
        numbering_add_text(&traits[TRAIT_PARTITION], cohort->partition),
        numbering_add(&traits[TRAIT_SIZE], &cohort->size, sizeof cohort->size),
        numbering_add(&traits[TRAIT_NODES], &cohort->nodes, sizeof cohort->nodes),
    };
    return numbering_add(&gathered->cohorts, numbers, sizeof numbers);
}

static Part *part_of(const Pass *pass, const Term *term, guint32 place)
{
    return &g_array_index(pass->gathered->parts, Part, term->first_part + place);
}

static void *hash_term(const Pass *pass, const Term *term)
{
    guint64 hash = (guint64)term->last_us * 1000003 + term->cohort;
    for (guint32 i = 0; i < term->parts; i++)
        hash = hash * 1000003 + (guint64)part_of(pass, term, i)->share.cpu_ms;
    return GUINT_TO_POINTER((guint)(hash ^ hash >> 32));
}

static gboolean same_figures(const Pass *pass, const Term *a, const Term *b)
{
    gboolean same =
        a->cohort == b->cohort && a->last_us == b->last_us && a->jobs == b->jobs && a->parts == b->parts;
    for (guint32 i = 0; same && i < a->parts; i++)
        same = memcmp(&part_of(pass, a, i)->share, &part_of(pass, b, i)->share, sizeof(Share)) == 0;
    return same;
}

static void chain_earlier(Pass *pass)
{
    GArray *terms = pass->gathered->terms;
    for (guint32 link = terms->len; link > 0; link--) {
        Term *term = &g_array_index(terms, Term, link - 1);
        void *hash = hash_term(pass, term);
        term->next = GPOINTER_TO_UINT(g_hash_table_lookup(pass->earlier, hash));
        g_hash_table_insert(pass->earlier, hash, GUINT_TO_POINTER(link));
    }
}

/* Takes it out of its chain. */
static const Term *take_earlier(Pass *pass)
{
    void *hash = hash_term(pass, &pass->term);
    Term *before = NULL;
    for (guint32 link = GPOINTER_TO_UINT(g_hash_table_lookup(pass->earlier, hash)); link;
         link = before->next) {
        Term *term = &g_array_index(pass->gathered->terms, Term, link - 1);
        if (same_figures(pass, term, &pass->term)) {
            if (before)
                before->next = term->next;
            else
                g_hash_table_insert(pass->earlier, hash, GUINT_TO_POINTER(term->next));
            return term;
        }
        before = term;
    }
    return NULL;
}

static void finish_term(Pass *pass)
{
    const Term *term = &pass->term;
    if (term->parts == 0)
        return;
    const Term *earlier = take_earlier(pass);
    if (!earlier) {
        g_array_append_vals(pass->gathered->terms, term, 1);
        return;
    }
    for (guint32 i = 0; i < term->parts; i++)
        memcpy(&part_of(pass, earlier, i)->sets[pass->first], &part_of(pass, term, i)->sets[pass->first],
               pass->facets * sizeof(guint32));
    g_array_set_size(pass->gathered->parts, term->first_part);
}

static gboolean is_full(const Pass *pass)
{
    return pass->gathered->parts->len > pass->most_parts;
}

static void begin_term(Witness *witness, const Cohort *cohort, gint64 last_us, gint64 jobs)
{
    Pass *pass = (Pass *)witness;
    if (is_full(pass))
        return;
    finish_term(pass);
    pass->term =
        (Term){number_cohort(pass->gathered, cohort), pass->gathered->parts->len, 0, 0, last_us, jobs};
}

static void add_part(Witness *witness, GBytes *label, gint64 cpu_ms, gint64 core_ms)
{
    Pass *pass = (Pass *)witness;
    if (is_full(pass))
        return;
    Part part = {.share = {cpu_ms, core_ms}};
    memcpy(&part.sets[pass->first], g_bytes_get_data(label, NULL), pass->facets * sizeof(guint32));
    g_array_append_val(pass->gathered->parts, part);
    pass->term.parts++;
}

static gboolean run_pass(Pass *pass, const Request *request, ReportQuestion question, GError **error)
{
    g_autoptr(GHashTable) earlier = pass->earlier = g_hash_table_new(NULL, NULL);
    chain_earlier(pass);
    question.labeller = &pass->labeller;
    question.witness = &pass->witness;
    g_autoptr(Report) report = store_report(request->store, request->viewer, &question, error);
    if (!report)
        return FALSE;
    if (is_full(pass))
        return api_fail_too_large(error);
    finish_term(pass);
    return TRUE;
}

Gathered *gather(const Request *request, ReportQuestion question, GError **error)
{
    g_autoptr(Gathered) gathered = g_new0(Gathered, 1);
    gathered->terms = g_array_new(FALSE, FALSE, sizeof(Term));
    gathered->parts = g_array_new(FALSE, FALSE, sizeof(Part));
    number_person(&gathered->traits[TRAIT_PERSON], UNKNOWN, NULL);
    for (Facet facet = 0; facet < FACET_COUNT; facet++)
        numbering_add(&gathered->sets[facet], NULL, 0);
    question.period = PERIOD_DAY;
    question.by = BY_CLUSTER | BY_USER | BY_ACCOUNT | BY_PARTITION | BY_SIZE | BY_NODES;
    for (gsize i = 0; i < G_N_ELEMENTS(passes); i++) {
        Pass pass = {
            .witness = {begin_term, add_part},
            .labeller = {passes[i].topic, rules_use_owner(request->rules), label_sets},
            .rules = request->rules,
            .gathered = gathered,
            .first = passes[i].first,
            .facets = passes[i].facets,
            .most_parts = request->most_rows ? (guint64)request->most_rows * PARTS_PER_ROW : G_MAXINT32,
        };
        if (!run_pass(&pass, request, question, error))
            return NULL;
    }
    return g_steal_pointer(&gathered);
}

void gathered_free(Gathered *gathered)
{
    for (Facet facet = 0; facet < FACET_COUNT; facet++) {
        numbering_clear(&gathered->labels[facet]);
        numbering_clear(&gathered->sets[facet]);
    }
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++)
        numbering_clear(&gathered->traits[trait]);
    numbering_clear(&gathered->cohorts);
    g_array_unref(gathered->terms);
    g_array_unref(gathered->parts);
    g_free(gathered);
}
