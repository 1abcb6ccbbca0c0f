/* Myers's search for the fewest edits. Where that takes too long, the symbols that occur once in each
 * sequence are anchors, as in patience diff, and it searches between them. */
#include "insight/diff/align.h"

enum {
    MOST_EDITS = 1500,
    MOST_STEPS = 30 * 1000 * 1000,
    ABSENT = -1,
    REPEATED = -2,
};

static Sequence slice(const Sequence *whole, int from, int to)
{
    return (Sequence){to - from, whole->symbols + from, whole->kept + from};
}

static void trim_ends(Sequence *a, Sequence *b)
{
    while (a->count > 0 && b->count > 0 && a->symbols[0] == b->symbols[0]) {
        a->kept[0] = b->kept[0] = TRUE;
        *a = slice(a, 1, a->count);
        *b = slice(b, 1, b->count);
    }
    while (a->count > 0 && b->count > 0 && a->symbols[a->count - 1] == b->symbols[b->count - 1])
        a->kept[--a->count] = b->kept[--b->count] = TRUE;
}

/* `reach` holds, for each number of edits and of deletions among them, how far into `a` they lead. */
static int reach_of(const GArray *reach, int edits, int deletions)
{
    return g_array_index(reach, int, edits *(edits + 1) / 2 + deletions);
}

static gboolean ends_by_deleting(const GArray *reach, int edits, int deletions)
{
    return deletions == edits || (deletions > 0 && reach_of(reach, edits - 1, deletions - 1) >=
                                                       reach_of(reach, edits - 1, deletions));
}

static int place_after_edit(const GArray *reach, int edits, int deletions)
{
    if (edits == 0)
        return 0;
    return ends_by_deleting(reach, edits, deletions) ? reach_of(reach, edits - 1, deletions - 1) + 1
                                                     : reach_of(reach, edits - 1, deletions);
}

static void keep_path(const Sequence *a, const Sequence *b, const GArray *reach, int edits, int deletions)
{
    for (; edits >= 0; edits--) {
        int lead = 2 * deletions - edits;
        for (int x = place_after_edit(reach, edits, deletions); x < reach_of(reach, edits, deletions); x++)
            a->kept[x] = b->kept[x - lead] = TRUE;
        deletions -= edits > 0 && ends_by_deleting(reach, edits, deletions);
    }
}

static gboolean search(Sequence a, Sequence b, gint64 *steps_left)
{
    trim_ends(&a, &b);
    if (a.count == 0 || b.count == 0)
        return TRUE;
    g_autoptr(GArray) reach = g_array_new(FALSE, FALSE, sizeof(int));
    for (int edits = 0; edits <= MOST_EDITS; edits++) {
        for (int deletions = 0; deletions <= edits; deletions++) {
            int start = place_after_edit(reach, edits, deletions), x = start, lead = 2 * deletions - edits;
            while (x < a.count && x - lead < b.count && a.symbols[x] == b.symbols[x - lead])
                x++;
            g_array_append_val(reach, x);
            if (x >= a.count && x - lead >= b.count) {
                keep_path(&a, &b, reach, edits, deletions);
                return TRUE;
            }
            if ((*steps_left -= 1 + x - start) < 0)
                return FALSE;
        }
    }
    return FALSE;
}

static int *find_places(const Sequence *sequence, int symbol_count)
{
    int *places = g_new(int, symbol_count);
    for (int i = 0; i < symbol_count; i++)
        places[i] = ABSENT;
    for (int i = 0; i < sequence->count; i++)
        places[sequence->symbols[i]] = places[sequence->symbols[i]] == ABSENT ? i : REPEATED;
    return places;
}

/* Of the longest run of anchors that are in order in both, returns the last one's place in `a`, and links
 * each to the one before it. */
static int chain_anchors(const Sequence *a, const int *in_a, const int *in_b, int *previous)
{
    g_autofree int *tails = g_new0(int, a->count);
    int length = 0;
    for (int i = 0; i < a->count; i++) {
        int symbol = a->symbols[i], low = 0;
        if (in_a[symbol] < 0 || in_b[symbol] < 0)
            continue;
        for (int high = length; low < high;) {
            int middle = (low + high) / 2;
            if (in_b[a->symbols[tails[middle]]] < in_b[symbol])
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low > 0 ? tails[low - 1] : ABSENT;
        tails[low] = i;
        length = MAX(length, low + 1);
    }
    return length > 0 ? tails[length - 1] : ABSENT;
}

static void search_between_anchors(const Sequence *a, const Sequence *b, int symbol_count)
{
    g_autofree int *in_a = find_places(a, symbol_count), *in_b = find_places(b, symbol_count);
    g_autofree int *previous = g_new0(int, a->count);
    gint64 steps_left = MOST_STEPS;
    int a_end = a->count, b_end = b->count;
    for (int x = chain_anchors(a, in_a, in_b, previous); x != ABSENT; x = previous[x]) {
        int y = in_b[a->symbols[x]];
        a->kept[x] = b->kept[y] = TRUE;
        search(slice(a, x + 1, a_end), slice(b, y + 1, b_end), &steps_left);
        a_end = x;
        b_end = y;
    }
    search(slice(a, 0, a_end), slice(b, 0, b_end), &steps_left);
}

void sequences_align(const Sequence *a, const Sequence *b, int symbol_count)
{
    Sequence rest_of_a = *a, rest_of_b = *b;
    trim_ends(&rest_of_a, &rest_of_b);
    if (!search(rest_of_a, rest_of_b, &(gint64){MOST_STEPS}))
        search_between_anchors(&rest_of_a, &rest_of_b, symbol_count);
}
