#include "api/rollups/columns.h"

#include <string.h>

#include "store/facts.h"

typedef enum {
    SET_COUNTS,
    SET_SIZES,
    SET_LABELS,
    PROGRAM_SETS,
    MIX_SIZES,
    MIX_PROGRAMS,
    COHORT_TRAITS,
    RUN_MIXES,
    RUN_SIZES,
    TERM_DAYS,
    TERM_COHORTS,
    TERM_JOBS,
    PART_CPU,
    PART_CORE,
    COLUMN_COUNT,
} ColumnName;

/* A term's place in the order of the answer. */
typedef struct {
    guint32 person;
    guint32 cohort;
    guint32 mix;
    guint32 term;
    gint64 day;
} Place;

typedef struct {
    Gathered *gathered;
    Numbering programs; /* the sets of a part */
    Numbering mixes;    /* the programs of a term */
    GString *columns[COLUMN_COUNT];
    guint64 counts[COLUMN_COUNT];
} Packing;

static void put(Packing *work, ColumnName column, guint64 number)
{
    varint_append(work->columns[column], number);
    work->counts[column]++;
}

static void put_figure(Packing *work, ColumnName column, gint64 figure)
{
    put(work, column, figure == UNKNOWN ? 0 : (guint64)figure + 1);
}

static void add_share(Share *sum, Share share)
{
    *sum = (Share){known_sum(sum->cpu_ms, share.cpu_ms), known_sum(sum->core_ms, share.core_ms)};
}

static int by_sets(const void *a, const void *b)
{
    return memcmp(((const Part *)a)->sets, ((const Part *)b)->sets, sizeof((const Part *)a)->sets);
}

/* Programs that no report tells apart become one, and those that none counts go. */
static void merge_parts(Term *term, Part *parts)
{
    qsort(parts, term->parts, sizeof *parts, by_sets);
    guint32 kept = 0;
    for (guint32 i = 0; i < term->parts; i++) {
        if (kept > 0 && by_sets(&parts[i], &parts[kept - 1]) == 0)
            add_share(&parts[kept - 1].share, parts[i].share);
        else if (by_sets(&parts[i], &(Part){0}) != 0)
            parts[kept++] = parts[i];
    }
    term->parts = kept;
}

static int compare_runs(const Place *a, const Place *b)
{
    return a->person != b->person ? compare_numbers(a->person, b->person) : compare_numbers(a->mix, b->mix);
}

static int compare_places(const void *first, const void *second)
{
    const Place *a = first, *b = second;
    int order = compare_runs(a, b);
    order = order ? order : compare_numbers(a->day, b->day);
    return order ? order : compare_numbers(a->cohort, b->cohort);
}

static GArray *place_terms(Packing *work)
{
    const Gathered *gathered = work->gathered;
    GArray *places = g_array_sized_new(FALSE, FALSE, sizeof(Place), gathered->terms->len);
    g_autoptr(GArray) mix = g_array_new(FALSE, FALSE, sizeof(guint32));
    for (guint32 i = 0; i < gathered->terms->len; i++) {
        Term *term = &g_array_index(gathered->terms, Term, i);
        Part *parts = &g_array_index(gathered->parts, Part, term->first_part);
        merge_parts(term, parts);
        if (term->parts == 0)
            continue;
        g_array_set_size(mix, term->parts);
        for (guint32 part = 0; part < term->parts; part++)
            g_array_index(mix, guint32, part) =
                numbering_add(&work->programs, parts[part].sets, sizeof parts->sets);
        const guint32 *traits = numbering_get(&gathered->cohorts, term->cohort, NULL);
        Place place = {traits[TRAIT_PERSON], term->cohort,
                       numbering_add(&work->mixes, mix->data, mix->len * sizeof(guint32)), i,
                       day_of(term->last_us)};
        g_array_append_val(places, place);
    }
    g_array_sort(places, compare_places);
    return places;
}

/* Puts the sum of the terms that have the same place as the first. Returns the place after them. */
static const Place *put_term(Packing *work, const Place *first, const Place *end)
{
    const Term *terms = &g_array_index(work->gathered->terms, Term, 0);
    Part *parts = &g_array_index(work->gathered->parts, Part, 0);
    Term sum = terms[first->term];
    const Place *place = first + 1;
    for (; place < end && compare_places(place, first) == 0; place++) {
        sum.jobs += terms[place->term].jobs;
        for (guint32 i = 0; i < sum.parts; i++)
            add_share(&parts[sum.first_part + i].share, parts[terms[place->term].first_part + i].share);
    }
    put(work, TERM_JOBS, sum.jobs);
    for (guint32 i = 0; i < sum.parts; i++) {
        put_figure(work, PART_CPU, parts[sum.first_part + i].share.cpu_ms);
        put_figure(work, PART_CORE, parts[sum.first_part + i].share.core_ms);
    }
    return place;
}

static void put_runs(Packing *work, const GArray *places)
{
    Place before = {0};
    for (guint next = 0; next < places->len;) {
        const Place *all = &g_array_index(places, Place, 0), *end = all + places->len;
        const Place *first = all + next, *place = first;
        guint64 size = 0;
        for (; place < end && compare_runs(place, first) == 0; size++) {
            put(work, TERM_DAYS, zigzag(place->day - before.day));
            put(work, TERM_COHORTS, zigzag((gint64)place->cohort - before.cohort));
            before = *place;
            place = put_term(work, place, end);
        }
        put(work, RUN_MIXES, first->mix);
        put(work, RUN_SIZES, size);
        next = place - all;
    }
}

/* `sizes` is COLUMN_COUNT where all have the same. */
static void put_arrays(Packing *work, const Numbering *arrays, ColumnName sizes, ColumnName items)
{
    for (guint32 number = 0; number < numbering_count(arrays); number++) {
        gsize size;
        const guint32 *array = numbering_get(arrays, number, &size);
        if (sizes != COLUMN_COUNT)
            put(work, sizes, size / sizeof *array);
        for (gsize i = 0; i < size / sizeof *array; i++)
            put(work, items, array[i] - (items == SET_LABELS && i > 0 ? array[i - 1] : 0));
    }
}

GBytes *columns_pack(Gathered *gathered)
{
    Packing work = {gathered};
    for (ColumnName column = 0; column < COLUMN_COUNT; column++)
        work.columns[column] = g_string_new(NULL);
    g_autoptr(GArray) places = place_terms(&work);
    for (Facet facet = 0; facet < FACET_COUNT; facet++) {
        put(&work, SET_COUNTS, numbering_count(&gathered->sets[facet]));
        put_arrays(&work, &gathered->sets[facet], SET_SIZES, SET_LABELS);
    }
    put_arrays(&work, &work.programs, COLUMN_COUNT, PROGRAM_SETS);
    put_arrays(&work, &work.mixes, MIX_SIZES, MIX_PROGRAMS);
    put_arrays(&work, &gathered->cohorts, COLUMN_COUNT, COHORT_TRAITS);
    put_runs(&work, places);
    numbering_clear(&work.programs);
    numbering_clear(&work.mixes);

    GString *packed = g_string_new(NULL);
    for (ColumnName column = 0; column < COLUMN_COUNT; column++) {
        g_autoptr(GString) numbers = work.columns[column];
        varint_append(packed, work.counts[column]);
        g_string_append_len(packed, numbers->str, (gssize)numbers->len);
    }
    return g_string_free_to_bytes(packed);
}
