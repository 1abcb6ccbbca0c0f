#include "scheduler/htcondor/naming.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "scheduler/htcondor/history.h"
#include "scheduler/htcondor/scratch.h"

#define RECENT_BYTES (256 * KIB)
#define LARGEST_LOG_BYTES (32 * MIB)

/* Between the removal of a job's directory and its line in the startd's history. It is less
 * than the recorder waits for the name of a job that has ended. */
#define AD_WAIT_US (2 * SECOND_US)

void naming_clear(Naming *naming)
{
    starter_call_clear(&naming->call);
    starter_word_clear(&naming->word);
}

/* Appends the file's last whole lines. */
static void append_end(GString *text, const char *path, gint64 limit_bytes)
{
    auto_descriptor file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    gint64 offset = file < 0 ? 0 : MAX(lseek(file, 0, SEEK_END) - limit_bytes, 0);
    g_autoptr(GBytes) end =
        file >= 0 && lseek(file, offset, SEEK_SET) >= 0 ? file_read_from(file, limit_bytes) : NULL;
    const char *lines = end && g_bytes_get_size(end) > 0 ? g_bytes_get_data(end, NULL) : "";
    g_string_append(text, offset > 0 ? strchrnul(lines, '\n') : lines);
}

static gint64 start_by_wall_clock(const Naming *naming)
{
    return g_get_real_time() - (clock_boot_us() - naming->started_us);
}

/* Only a starter that has run for long, or whose log has just been rotated, began before the recent lines. */
static gboolean read_log(Naming *naming, const char *base)
{
    g_autofree char *path = g_strjoin(".", base, naming->call.log_ending, NULL);
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size == naming->log_size)
        return FALSE;
    naming->log_size = status.st_size;
    g_autoptr(GString) text = g_string_new(NULL);
    append_end(text, path, RECENT_BYTES);
    g_autofree char *banner = g_strdup_printf(STARTER_BANNER "%d\n", naming->pid);
    if (!strstr(text->str, banner) && (status.st_size < RECENT_BYTES || !strstr(text->str, STARTER_BANNER))) {
        g_autofree char *older = g_strconcat(path, ".old", NULL);
        append_end(g_string_truncate(text, 0), older, LARGEST_LOG_BYTES);
        append_end(text, path, LARGEST_LOG_BYTES);
    }
    gint64 written_us = stat(path, &status) == 0 ? file_stamp(&status).modified_ns / 1000 : g_get_real_time();
    if (starter_log_parse(text->str, naming->pid, written_us - start_by_wall_clock(naming), &naming->word))
        return TRUE;
    starter_word_clear(&naming->word);
    return FALSE;
}

static const char *submit_host(const StarterWord *word)
{
    return word->submit_hosts[word->submit_hosts[0] ? 0 : 1];
}

static gboolean is_on_host(const char *schedd, const char *host)
{
    const char *at = strrchr(schedd, '@');
    return host && g_ascii_strcasecmp(at ? at + 1 : schedd, host) == 0;
}

/* NULL unless the ad agrees with the starter. */
static char *schedd_in(const ClassAd *ad, const StarterWord *word, const NamingOptions *options)
{
    g_autofree char *number = job_ad_number(ad), *schedd = job_ad_claimed_schedd(ad);
    gboolean agrees = schedd && g_strcmp0(number, word->number) == 0 &&
                      (options->trusts_schedd_names || is_on_host(schedd, word->submit_hosts[0]) ||
                       is_on_host(schedd, word->submit_hosts[1]));
    return agrees ? g_steal_pointer(&schedd) : NULL;
}

/* A short job's directory is gone before it is read. The history then has its ad, as one of the last. */
static char *schedd_in_history(const Naming *naming, const NamingOptions *options)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_end(text, options->conf->startd_history, RECENT_BYTES);
    g_autoptr(HistoryReader) reader = history_reader_new();
    char *schedd = NULL;
    for (char *rest = text->str, *line; (line = strsep(&rest, "\n"));) {
        g_autoptr(ClassAd) ad = NULL;
        history_reader_add(reader, line, &ad);
        char *later = ad ? schedd_in(ad, &naming->word, options) : NULL;
        if (later) {
            g_free(schedd);
            schedd = later;
        }
    }
    return schedd;
}

/* A schedd is named after its host, unless the site has given it another name. */
static char *ask_job_ad(const Naming *naming, const Scratch *scratch, const NamingOptions *options)
{
    const CondorConf *conf = options->conf;
    const StarterWord *word = &naming->word;
    g_autoptr(ClassAd) ad = scratch_read_job_ad(scratch);
    char *schedd = ad                     ? schedd_in(ad, word, options)
                   : conf->startd_history ? schedd_in_history(naming, options)
                                          : NULL;
    if (schedd || (!ad && clock_boot_us() < naming->told_us + AD_WAIT_US))
        return schedd;
    const char *host = submit_host(word);
    if (ad)
        log_line(
            "the ad of HTCondor job %s from %s names another job or host, and is ignored (if a schedd is "
            "not named after its host, set trust_schedd_names in [htcondor])",
            word->number, host);
    return g_strdup(host);
}

/* The job's ad will do only where the uid of its processes keeps it from other users' jobs. */
static char *find_schedd(Naming *naming, const NamingOptions *options)
{
    Scratch scratch = {options->conf, naming->pid, start_by_wall_clock(naming), naming->call.slot,
                       options->cancel};
    char *schedd = scratch_prove_schedd(&scratch);
    if (schedd)
        return schedd;
    if (!naming->word.has_slot_user || options->trusts_schedd_names)
        return ask_job_ad(naming, &scratch, options);
    naming->given_up = TRUE;
    log_line(
        "HTCondor job %s from %s is kept as starter-%d: it runs as a slot user, and no .machine.ad of the "
        "starter's names its schedd (to take the job's own word, set trust_schedd_names in [htcondor])",
        naming->word.number, submit_host(&naming->word), naming->pid);
    return NULL;
}

/* Of several, it is the one that is the starter's parent, which can be told only while the starter lives. */
static const ScheddConf *find_local_schedd(int pid, const GPtrArray *schedds)
{
    if (schedds->len == 1)
        return schedds->pdata[0];
    char path[64], status[4096] = "";
    g_snprintf(path, sizeof path, "/proc/%d/status", pid);
    file_read_small(AT_FDCWD, path, status, sizeof status);
    g_snprintf(path, sizeof path, "/proc/%d/cmdline", (int)text_find_number(status, "PPid:", 0));
    g_autoptr(GBytes) arguments = file_read(AT_FDCWD, path, RECENT_BYTES);
    const char *program = list_next(arguments, NULL);
    for (guint i = 0; program && g_str_has_suffix(program, "condor_schedd") && i < schedds->len; i++) {
        const ScheddConf *schedd = schedds->pdata[i];
        if (g_strcmp0(schedd->local_name, condor_option(arguments, "-local-name")) == 0)
            return schedd;
    }
    return NULL;
}

/* Such a job runs beside its schedd, which puts the number into the starter's arguments. */
static char *name_local_job(const Naming *naming, const CondorConf *conf)
{
    const ScheddConf *parent = find_local_schedd(naming->pid, conf->schedds);
    g_autofree char *schedd = parent ? schedd_conf_read_name(parent) : NULL;
    return schedd ? job_ad_raw_id(schedd, naming->call.number) : NULL;
}

char *naming_try(Naming *naming, const NamingOptions *options)
{
    if (naming->call.number)
        return name_local_job(naming, options->conf);
    if (!naming->word.number) {
        if (!options->conf->starter_log || !read_log(naming, options->conf->starter_log))
            return NULL;
        naming->told_us = clock_boot_us();
    }
    g_autofree char *schedd = find_schedd(naming, options);
    return schedd ? job_ad_raw_id(schedd, naming->word.number) : NULL;
}
