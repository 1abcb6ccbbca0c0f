#include "scheduler/htcondor/job_ad.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/units.h"

#define BLANKS " \t"
#define MAX_TEXT_BYTES (8 * KIB)

static const char wanted_names[] =
    "AcctGroup AllowedExecuteDuration AllowedJobDuration Args Arguments ClusterId Cmd CompletionDate "
    "CpusProvisioned EnteredCurrentStatus Env EnvDelim Environment Err ExitBySignal ExitCode ExitSignal "
    "GlobalJobId HoldReason HoldReasonCode HoldReasonSubCode Iwd JobBatchName JobCurrentStartDate "
    "JobLastStartDate JobRunCount JobStatus LastHoldReason LastHoldReasonCode LastHoldReasonSubCode "
    "LastJobStatus LastRemoteHost LastRemoteHosts LastRemoteWallClockTime LastVacateTime MaxHosts "
    "MemoryProvisioned NumJobCompletions NumShadowStarts OsUser Out Owner ProcId ProjectName QDate "
    "RemoteHost "
    "RemoteHosts RemoteSysCpu RemoteUserCpu RemoveReason RequestCpus RequestGPUs RequestMemory "
    "ResidentSetSize_RAW SUBMIT_Cmd SUBMIT_Iwd TransferExecutable VacateReason";

gboolean job_ad_wants(const char *name)
{
    static GHashTable *index;
    return classad_name_is_among(name, wanted_names, &index);
}

char *job_ad_number(const ClassAd *ad)
{
    gint64 cluster = classad_number(ad, "ClusterId", 1), proc = classad_number(ad, "ProcId", 1);
    if (cluster <= 0 || proc < 0)
        return NULL;
    return g_strdup_printf("%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT, cluster, proc);
}

char *job_ad_raw_id(const char *schedd, const char *number)
{
    return g_strconcat(schedd, "#", number, NULL);
}

char *job_ad_claimed_schedd(const ClassAd *ad)
{
    g_autofree char *id = classad_text(ad, "GlobalJobId");
    const char *end = id ? strchr(id, '#') : NULL;
    return end && end > id ? g_strndup(id, end - id) : NULL;
}

char *job_ad_text(const ClassAd *ad, const char *name)
{
    g_autofree char *text = classad_text(ad, name);
    return text && strlen(text) > MAX_TEXT_BYTES ? g_strndup(text, MAX_TEXT_BYTES) : g_steal_pointer(&text);
}

gboolean job_ad_has_cut_text(const ClassAd *ad)
{
    static const char *const names[] = {"AcctGroup",   "Args",       "Arguments",    "Cmd",
                                        "Err",         "Iwd",        "JobBatchName", "Out",
                                        "ProjectName", "SUBMIT_Cmd", "SUBMIT_Iwd"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = classad_text(ad, names[i]);
        if (text && strlen(text) > MAX_TEXT_BYTES)
            return TRUE;
    }
    return FALSE;
}

gboolean job_ad_has_other_os_user(const ClassAd *ad)
{
    g_autofree char *os_user = classad_text(ad, "OsUser"), *owner = classad_text(ad, "Owner");
    return os_user && g_strcmp0(os_user, owner) != 0;
}

static char *either_text(const ClassAd *ad, const char *name, const char *other_name)
{
    char *text = job_ad_text(ad, name);
    return text ? text : job_ad_text(ad, other_name);
}

static gint64 either_number(const ClassAd *ad, const char *name, const char *other_name, gint64 scale)
{
    gint64 number = classad_number(ad, name, scale);
    return number >= 0 ? number : classad_number(ad, other_name, scale);
}

/* The second syntax: blanks part words, single quotes keep them together, and '' within those is one. */
static void append_quoted_words(GString *list, const char *text)
{
    while (*(text += strspn(text, BLANKS))) {
        for (gboolean quoted = FALSE; *text && (quoted || !strchr(BLANKS, *text)); text++) {
            if (*text != '\'')
                g_string_append_c(list, *text);
            else if (quoted && text[1] == '\'')
                g_string_append_c(list, *text++);
            else
                quoted = !quoted;
        }
        g_string_append_c(list, '\0');
    }
}

/* The first syntax has no quoting. */
static void append_plain_words(GString *list, const char *text, const char *separators)
{
    g_auto(GStrv) words = g_strsplit_set(text, separators, -1);
    for (char **word = words; *word; word++) {
        if (*g_strchug(*word))
            list_append(list, *word);
    }
}

GBytes *job_ad_environment(const ClassAd *ad)
{
    g_autofree char *quoted = classad_text(ad, "Environment"), *plain = classad_text(ad, "Env");
    g_autofree char *separator = classad_text(ad, "EnvDelim");
    if (!quoted && !plain)
        return NULL;
    GString *list = g_string_new(NULL);
    if (quoted)
        append_quoted_words(list, quoted);
    else
        append_plain_words(list, plain, separator && *separator ? separator : ";");
    return g_string_free_to_bytes(list);
}

static GBytes *command_of(const ClassAd *ad, const char *program)
{
    g_autofree char *quoted = job_ad_text(ad, "Arguments"), *plain = job_ad_text(ad, "Args");
    GString *list = g_string_new(NULL);
    list_append(list, program);
    if (quoted && *quoted)
        append_quoted_words(list, quoted);
    else if (plain)
        append_plain_words(list, plain, BLANKS);
    return g_string_free_to_bytes(list);
}

static char *path_of(const ClassAd *ad, const char *name)
{
    g_autofree char *path = job_ad_text(ad, name), *directory = job_ad_text(ad, "Iwd");
    if (!path || !*path)
        return NULL;
    if (g_path_is_absolute(path) || !directory)
        return g_steal_pointer(&path);
    return g_build_filename(directory, path, NULL);
}

char *job_ad_executable(const ClassAd *ad)
{
    return path_of(ad, "Cmd");
}

/* A slot is "slot1_2@node7.example.org", and agents know their nodes without the domain. */
GBytes *job_ad_nodes(const ClassAd *ad)
{
    g_autofree char *several = classad_text(ad, "RemoteHosts");
    if (!several)
        several = classad_text(ad, "LastRemoteHosts");
    g_autofree char *one = either_text(ad, "RemoteHost", "LastRemoteHost");
    if (!several && !one)
        return NULL;
    g_auto(GStrv) slots = g_strsplit_set(several ? several : one, ",", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GString *list = g_string_new(NULL);
    for (char **slot = slots; *slot; slot++) {
        char *at = strrchr(*slot, '@'), *node = at ? at + 1 : *slot;
        if (!g_hostname_is_ip_address(node))
            node[strcspn(node, ".")] = '\0';
        if (*node && g_hash_table_add(seen, node))
            list_append(list, node);
    }
    return g_string_free_to_bytes(list);
}

static gint64 times(gint64 each, gint64 count)
{
    gint64 product;
    return each < 0 || __builtin_mul_overflow(each, MAX(count, 1), &product) ? UNKNOWN : product;
}

/* A request may be an expression, and then what the slot provided stands in for it. */
static void describe_request(JobStateRecord *state, const ClassAd *ad)
{
    gint64 slots = classad_number(ad, "MaxHosts", 1);
    state->node_count = slots > 1 ? UNKNOWN : 1;
    state->cpus = times(either_number(ad, "RequestCpus", "CpusProvisioned", 1), slots);
    state->memory_bytes = times(either_number(ad, "RequestMemory", "MemoryProvisioned", MIB), slots);
    state->gpus =
        classad_expression(ad, "RequestGPUs") ? times(classad_number(ad, "RequestGPUs", 1), slots) : 0;
    state->time_limit_us =
        times(either_number(ad, "AllowedExecuteDuration", "AllowedJobDuration", SECOND_US), 1);
}

/* The schedd rewrites the paths of a job whose files it holds, and keeps the user's under SUBMIT_. */
static void describe_program(JobStateRecord *state, const ClassAd *ad)
{
    g_autofree char *program = either_text(ad, "SUBMIT_Cmd", "Cmd");
    state->name = job_ad_text(ad, "JobBatchName");
    if (program && !state->name)
        state->name = g_path_get_basename(program);
    state->command = program ? command_of(ad, program) : NULL;
    state->directory = either_text(ad, "SUBMIT_Iwd", "Iwd");
    state->stdout_path = path_of(ad, "Out");
    state->stderr_path = path_of(ad, "Err");
}

JobStateRecord *job_ad_describe(const ClassAd *ad, const char *cluster, const char *schedd)
{
    auto_record JobStateRecord *state = record_new(RECORD_JOB_STATE);
    state->alias = job_ad_number(ad);
    state->user = job_ad_text(ad, "Owner");
    state->submitted_us = classad_number(ad, "QDate", SECOND_US);
    if (!state->alias || !state->user || state->submitted_us <= 0)
        return NULL;
    state->head.cluster = g_strdup(cluster);
    state->head.job = job_ad_raw_id(schedd, state->alias);
    state->scheduler = g_strdup(HTCONDOR_SCHEDULER);
    state->account = either_text(ad, "AcctGroup", "ProjectName");
    describe_program(state, ad);
    describe_request(state, ad);
    return g_steal_pointer(&state);
}
