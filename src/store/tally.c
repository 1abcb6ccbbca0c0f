#include "store/tally.h"

#include "base/clock.h"
#include "store/facts.h"

/* Someone with a uid, or else with a name alone. */
typedef struct {
    gint64 uid;
    const char *name;  /* the last in the alphabet, if the uid had several */
    GHashTable *cells; /* that count them */
} Person;

typedef struct {
    ReportRow row;
    const Person *last_person;
    guint64 last_turn;
} Cell;

/* The rows of one period and cohort. Its texts are the tally's own, so that pointers can be compared. */
typedef struct {
    gint64 period_us;
    const char *cluster;
    const Person *person;
    const char *account;
    const char *partition;
    gint64 size;
    gint64 nodes;
    GHashTable *cells; /* by label */
} Group;

typedef struct {
    GBytes *text;
    GPtrArray *alone; /* has nothing but this label */
    const Group *last_group;
    Cell *last_cell; /* its cell there */
} Label;

struct Tally {
    const ReportQuestion *question;
    GStringChunk *texts;
    GHashTable *labels; /* by their text */
    GPtrArray *given;
    GHashTable *people;
    GHashTable *groups;

    /* Since tally_begin. */
    guint64 turn;
    Group *group;
    Person *person;
    gint64 last_us, jobs, links;
};

static guint person_hash(const void *pointer)
{
    const Person *person = pointer;
    return person->uid != UNKNOWN ? g_int64_hash(&person->uid) : g_str_hash(person->name);
}

static gboolean person_equal(const void *first, const void *second)
{
    const Person *a = first, *b = second;
    return a->uid == b->uid && (a->uid != UNKNOWN || g_str_equal(a->name, b->name));
}

static guint group_hash(const void *pointer)
{
    const Group *group = pointer;
    const guint parts[] = {g_int64_hash(&group->period_us), g_direct_hash(group->cluster),
                           g_direct_hash(group->person),    g_direct_hash(group->account),
                           g_direct_hash(group->partition), g_int64_hash(&group->size),
                           g_int64_hash(&group->nodes)};
    guint hash = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003 + parts[i];
    return hash;
}

static gboolean group_equal(const void *first, const void *second)
{
    const Group *a = first, *b = second;
    return a->period_us == b->period_us && a->cluster == b->cluster && a->person == b->person &&
           a->account == b->account && a->partition == b->partition && a->size == b->size &&
           a->nodes == b->nodes;
}

static void person_free(void *person)
{
    g_hash_table_unref(((Person *)person)->cells);
    g_free(person);
}

static void label_free(void *pointer)
{
    Label *label = pointer;
    g_bytes_unref(label->text);
    g_ptr_array_unref(label->alone);
    g_free(label);
}

static void group_free(void *pointer)
{
    g_hash_table_unref(((Group *)pointer)->cells);
    g_free(pointer);
}

Tally *tally_new(const ReportQuestion *question)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .question = question,
        .texts = g_string_chunk_new(4096),
        .labels = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, label_free),
        .given = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .people = g_hash_table_new_full(person_hash, person_equal, person_free, NULL),
        .groups = g_hash_table_new_full(group_hash, group_equal, group_free, NULL),
    };
    return tally;
}

void tally_free(Tally *tally)
{
    g_clear_pointer(&tally->texts, g_string_chunk_free);
    g_hash_table_unref(tally->labels);
    g_ptr_array_unref(tally->given);
    g_hash_table_unref(tally->people);
    g_hash_table_unref(tally->groups);
    g_free(tally);
}

static int by_address(const void *a, const void *b)
{
    return compare_numbers((gintptr) * (void *const *)a, (gintptr) * (void *const *)b);
}

static Label *find_label(Tally *tally, GBytes *text)
{
    Label *label = g_hash_table_lookup(tally->labels, text);
    if (!label) {
        label = g_new(Label, 1);
        *label = (Label){g_bytes_ref(text), g_ptr_array_sized_new(1)};
        g_ptr_array_add(label->alone, label);
        g_hash_table_insert(tally->labels, text, label);
    }
    return label;
}

GPtrArray *tally_label(Tally *tally, const Use *use)
{
    GPtrArray *given = tally->given;
    g_ptr_array_set_size(given, 0);
    tally->question->labeller->label(tally->question->labeller, use, given);
    if (given->len == 1)
        return g_ptr_array_ref(find_label(tally, given->pdata[0])->alone);
    GPtrArray *labels = g_ptr_array_sized_new(given->len);
    for (guint i = 0; i < given->len; i++)
        g_ptr_array_add(labels, find_label(tally, given->pdata[i]));
    g_ptr_array_sort(labels, by_address);
    for (guint i = labels->len; i-- > 1;) {
        if (labels->pdata[i] == labels->pdata[i - 1])
            g_ptr_array_remove_index_fast(labels, i);
    }
    return labels;
}

static const char *own_text(Tally *tally, gboolean wanted, const char *text)
{
    return wanted && text ? g_string_chunk_insert_const(tally->texts, text) : NULL;
}

static Person *find_person(Tally *tally, const Cohort *cohort)
{
    if (cohort->uid == UNKNOWN && !cohort->user)
        return NULL;
    Person *person = g_hash_table_lookup(tally->people, &(Person){cohort->uid, cohort->user});
    if (!person) {
        person = g_new(Person, 1);
        *person = (Person){cohort->uid, own_text(tally, TRUE, cohort->user), g_hash_table_new(NULL, NULL)};
        g_hash_table_add(tally->people, person);
    } else if (g_strcmp0(cohort->user, person->name) > 0) {
        person->name = own_text(tally, TRUE, cohort->user);
    }
    return person;
}

GBytes *tally_first_label(const GPtrArray *labels)
{
    return labels->len > 0 ? ((const Label *)labels->pdata[0])->text : NULL;
}

void tally_begin(Tally *tally, const Cohort *cohort, gint64 last_us, gint64 jobs, gint64 links)
{
    Witness *witness = tally->question->witness;
    if (witness) {
        witness->begin(witness, cohort, last_us, jobs);
        return;
    }
    Grouping by = tally->question->by;
    tally->turn++;
    tally->person = find_person(tally, cohort);
    tally->last_us = last_us;
    tally->jobs = jobs;
    tally->links = links;
    Group key = {
        .period_us = period_start(tally->question->period, last_us),
        .cluster = own_text(tally, by & BY_CLUSTER, cohort->cluster),
        .person = by & BY_USER ? tally->person : NULL,
        .account = own_text(tally, by & BY_ACCOUNT, cohort->account),
        .partition = own_text(tally, by & BY_PARTITION, cohort->partition),
        .size = by & BY_SIZE ? cohort->size : UNKNOWN,
        .nodes = by & BY_NODES ? cohort->nodes : UNKNOWN,
    };
    if (!tally->group || !group_equal(tally->group, &key))
        tally->group = g_hash_table_lookup(tally->groups, &key);
    if (!tally->group) {
        key.cells = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        tally->group = g_new(Group, 1);
        *tally->group = key;
        g_hash_table_add(tally->groups, tally->group);
    }
}

static Cell *find_cell(Group *group, Label *label)
{
    if (label->last_group == group)
        return label->last_cell;
    Cell *cell = g_hash_table_lookup(group->cells, label);
    if (!cell) {
        cell = g_new(Cell, 1);
        *cell =
            (Cell){.row = {.label = label->text, .cpu_ms = UNKNOWN, .core_ms = UNKNOWN, .last_us = UNKNOWN}};
        g_hash_table_insert(group->cells, label, cell);
    }
    label->last_group = group;
    return label->last_cell = cell;
}

static void count_person(Cell *cell, const Person *person)
{
    if (!person || person == cell->last_person)
        return;
    cell->row.users += g_hash_table_add(person->cells, cell);
    cell->last_person = person;
}

void tally_share(Tally *tally, const GPtrArray *labels, Share share)
{
    Witness *witness = tally->question->witness;
    for (guint i = 0; witness && i < labels->len; i++)
        witness->share(witness, ((const Label *)labels->pdata[i])->text, share.cpu_ms, share.core_ms);
    for (guint i = 0; !witness && i < labels->len; i++) {
        Cell *cell = find_cell(tally->group, labels->pdata[i]);
        cell->row.cpu_ms = known_sum(cell->row.cpu_ms, share.cpu_ms);
        cell->row.core_ms = known_sum(cell->row.core_ms, share.core_ms);
        if (cell->last_turn == tally->turn)
            continue;
        cell->last_turn = tally->turn;
        cell->row.jobs += tally->jobs;
        cell->row.links += tally->links;
        cell->row.last_us = MAX(cell->row.last_us, tally->last_us);
        count_person(cell, tally->person);
    }
}

static void add_rows(GArray *rows, const Group *group)
{
    const Person *person = group->person ? group->person : &(Person){UNKNOWN, NULL};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, group->cells);
    for (void *cell; g_hash_table_iter_next(&iterator, NULL, &cell);) {
        ReportRow row = ((Cell *)cell)->row;
        g_bytes_ref(row.label);
        row.period_us = group->period_us;
        row.cohort = (Cohort){group->cluster,   person->uid, person->name, group->account,
                              group->partition, group->size, group->nodes};
        g_array_append_val(rows, row);
    }
}

static int compare_rows(const void *first, const void *second)
{
    const ReportRow *a = first, *b = second;
    const Cohort *x = &a->cohort, *y = &b->cohort;
    return FIRST_DIFFERENCE(compare_numbers(a->period_us, b->period_us), g_strcmp0(x->cluster, y->cluster),
                            g_strcmp0(x->account, y->account), g_strcmp0(x->user, y->user),
                            compare_numbers(x->uid, y->uid), g_strcmp0(x->partition, y->partition),
                            compare_numbers(x->size, y->size), compare_numbers(x->nodes, y->nodes),
                            compare_numbers(b->cpu_ms, a->cpu_ms), g_bytes_compare(a->label, b->label));
}

static void row_clear(void *row)
{
    g_bytes_unref(((ReportRow *)row)->label);
}

Report *tally_finish(Tally *tally)
{
    Report *report = g_new(Report, 1);
    *report = (Report){g_array_new(FALSE, FALSE, sizeof(ReportRow)), g_steal_pointer(&tally->texts)};
    g_array_set_clear_func(report->rows, row_clear);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tally->groups);
    for (void *group; g_hash_table_iter_next(&iterator, &group, NULL);)
        add_rows(report->rows, group);
    g_array_sort(report->rows, compare_rows);
    return report;
}

void report_free(Report *report)
{
    g_array_unref(report->rows);
    g_string_chunk_free(report->texts);
    g_free(report);
}
