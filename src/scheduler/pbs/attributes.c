#include "scheduler/pbs/attributes.h"

#include <string.h>

#include "scheduler/dialects/dialects.h"
#include "scheduler/log_values.h"

#define MOST_ATTRIBUTES 1024
#define ASKED "Resource_List."

PbsAttributes *pbs_attributes_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void pbs_attributes_add(PbsAttributes *attributes, const char *name, const char *value)
{
    if (g_hash_table_size(attributes) < MOST_ATTRIBUTES && !g_hash_table_contains(attributes, name))
        g_hash_table_insert(attributes, g_strdup(name), g_strdup(value));
}

const char *pbs_attribute(PbsAttributes *attributes, const char *name)
{
    return g_hash_table_lookup(attributes, name);
}

/* Torque's "0-3,6", or OpenPBS's "0*4". */
static gint64 count_slots(const char *text)
{
    gint64 count = 0;
    for (gboolean more = TRUE; more; text += more) {
        gint64 first = log_take_number(&text), last = first;
        char mark = *text;
        if (mark == '-' || mark == '*') {
            text++;
            last = log_take_number(&text);
        }
        if (first == UNKNOWN || last == UNKNOWN)
            return UNKNOWN;
        count += CLAMP(mark == '*' ? last : last - first + 1, 0, G_MAXINT32);
        more = *text == ',';
    }
    return count;
}

/* From "n1/0-3+n2/0-3". Returns how many slots that is. */
static gint64 set_hosts(JobStateRecord *job, const char *text)
{
    g_auto(GStrv) hosts = g_strsplit(text ? text : "", "+", -1);
    gint64 slots = UNKNOWN;
    for (char **host = hosts; *host; host++) {
        char *slash = strchr(*host, '/');
        slots = known_sum(slots, slash ? count_slots(slash + 1) : UNKNOWN);
        if (slash)
            *slash = '\0';
    }
    log_set_nodes(job, hosts);
    return slots > 0 ? slots : UNKNOWN;
}

static Options *asked_resources(PbsAttributes *attributes)
{
    Options *options = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, attributes);
    for (char *name, *value; g_hash_table_iter_next(&iterator, (void **)&name, (void **)&value);) {
        if (g_str_has_prefix(name, ASKED))
            g_hash_table_insert(options, name + strlen(ASKED), value);
    }
    return options;
}

static gint64 either(gint64 first, gint64 second)
{
    return first != UNKNOWN ? first : second;
}

/* OpenPBS sums its chunks for us. Torque's `ncpus` may be a queue's default that `nodes` overrode. */
void pbs_set_resources(JobStateRecord *job, PbsAttributes *attributes)
{
    g_autoptr(GHashTable) asked = asked_resources(attributes);
    job->node_count = parse_count(options_text(asked, "nodect"));
    gint64 slots = set_hosts(job, pbs_attribute(attributes, "exec_host"));
    job->cpus = options_text(asked, "select") ? parse_count(options_text(asked, "ncpus")) : slots;
    Wish wish = WISH_UNKNOWN, most = WISH_UNKNOWN;
    pbs_dialect.reckon(asked, job, &wish, &most);
    job->cpus = either(job->cpus, wish.cpus);
    job->memory_bytes = either(parse_bytes(options_text(asked, "mem"), 1), wish.memory_bytes);
    job->gpus = either(log_number(options_text(asked, "ngpus")), wish.gpus);
    job->time_limit_us = wish.time_limit_us;
}

gboolean pbs_id_parse(const char *text, PbsId *id)
{
    *id = (PbsId){log_take_number(&text), UNKNOWN};
    if (*text == '[') {
        text++;
        id->is_array = *text == ']';
        id->index = log_take_number(&text);
        if (*text++ != ']' || (id->index == UNKNOWN && !id->is_array))
            return FALSE;
    }
    id->server = text + (*text == '.');
    return id->number != UNKNOWN && (!*text || *text == '.');
}

char *pbs_cluster_of(const char *server)
{
    gsize length = strcspn(server, ".:@, \t\r\n");
    return length > 0 ? g_strndup(server, length) : NULL;
}
