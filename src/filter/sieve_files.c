/* Files and failed calls, which must not tell what the other sections leave out. */
#include <string.h>

#include "filter/sieve.h"

void sieve_hide_tree(Sieve *sieve, const char *path)
{
    if (path)
        tally_add(&sieve->hidden_trees, tally_key(0, path));
}

static gboolean is_hidden(const Sieve *sieve, const char *path)
{
    g_autofree char *above = sieve->hidden_trees.count ? g_strdup(path) : NULL;
    for (char *end = above ? strchr(above, '\0') : NULL; end; end = strrchr(above, '/')) {
        *end = '\0';
        if (tally_has(&sieve->hidden_trees, tally_key(0, above)))
            return TRUE;
    }
    return FALSE;
}

/* `may_be_skipped`: whether it may be the work of a program that is skipped. */
static gboolean keeps_path(const Sieve *sieve, const char *path, gboolean may_be_skipped)
{
    Subject subject = sieve_describe(sieve, ABOUT_FILES, NULL);
    subject.traits[TRAIT_FILE] = path;
    if (may_be_skipped && !sieve->has_kept)
        return FALSE;
    return conditions_decide(sieve->conditions, &subject, !may_be_skipped && !is_hidden(sieve, path));
}

gboolean sieve_keeps_file(Sieve *sieve, const FileRecord *file)
{
    gboolean needs_slash = file->is_directory == TRUE && file->path && !g_str_has_suffix(file->path, "/");
    g_autofree char *path = g_strconcat(file->path ? file->path : "", needs_slash ? "/" : "", NULL);
    if (keeps_path(sieve, path, sieve->has_skipped))
        return TRUE;
    tally_add(&sieve->omissions.tallies[OMITTED_FILES], tally_key(tally_key(0, file->mount), path));
    return FALSE;
}

gboolean sieve_keeps_error_output(Sieve *sieve, const ErrorOutputRecord *output)
{
    if (keeps_path(sieve, output->path, sieve->has_skipped))
        return TRUE;
    tally_add(&sieve->omissions.tallies[OMITTED_ERROR_OUTPUTS], tally_key(0, output->step));
    return FALSE;
}

/* Where only some runs of an executable are skipped, one that has no verdict may be among them. */
static gboolean keeps_caller(Sieve *sieve, const FailedCallRecord *call, Verdict verdict)
{
    if (verdict != VERDICT_NONE)
        return verdict != VERDICT_SKIPPED;
    return !call->executable || (sieve_keeps_program(sieve, call->executable) &&
                                 !sieve_program(sieve, call->executable)->has_skipped);
}

gboolean sieve_keeps_failed_call(Sieve *sieve, const FailedCallRecord *call, Verdict verdict)
{
    if (keeps_caller(sieve, call, verdict) &&
        (call->call != CALL_EXEC || sieve_keeps_run(sieve, call->path, NULL, sieve->uid)) &&
        keeps_path(sieve, call->path, !call->executable && sieve->has_skipped))
        return TRUE;
    tally_add(&sieve->omissions.tallies[OMITTED_FAILED_CALLS], tally_key((gsize)call->pid, call->path));
    return FALSE;
}
