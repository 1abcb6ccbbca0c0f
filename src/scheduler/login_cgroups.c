#include "scheduler/login_cgroups.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* What the capture sources can watch, beside a batch scheduler's cgroups. */
enum {
    MOST_LISTED = 4,
    MOST_LEVELS = 4,
    LONGEST_NAME = 63
};

static gboolean is_within(const char *path, const char *ancestor)
{
    return g_str_has_prefix(path, ancestor) && (!path[strlen(ancestor)] || path[strlen(ancestor)] == '/');
}

static char *clean_path(const char *word, GError **error)
{
    g_auto(GStrv) names = g_strsplit(word, "/", -1);
    g_autoptr(GString) path = g_string_new(NULL);
    guint levels = 0;
    gboolean watchable = TRUE;
    for (char **name = names; *name; name++) {
        if (!**name)
            continue;
        watchable &= ++levels <= MOST_LEVELS && strlen(*name) <= LONGEST_NAME && **name != '.';
        g_string_append_printf(path, "/%s", *name);
    }
    if (levels == 0 || is_within(path->str, "/sys/fs/cgroup"))
        fail(error, ERROR_INVALID, "cannot record %s (name a cgroup below the top, as in user.slice)", word);
    else if (!watchable)
        fail(error, ERROR_INVALID, "cannot watch %s (keep to %d levels, of %d bytes each and no leading dot)",
             word, MOST_LEVELS, LONGEST_NAME);
    else
        return g_strdup(path->str);
    return NULL;
}

static gboolean add_path(GPtrArray *paths, const char *word, GError **error)
{
    g_autofree char *path = clean_path(word, error);
    if (!path)
        return FALSE;
    for (guint i = 0; i < paths->len; i++) {
        const char *other = paths->pdata[i];
        if (is_within(path, other) || is_within(other, path))
            return fail(error, ERROR_INVALID, "%s and %s overlap (keep one of them)", other, path);
    }
    g_ptr_array_add(paths, g_steal_pointer(&path));
    return paths->len <= MOST_LISTED ||
           fail(error, ERROR_INVALID, "too many cgroups (list at most %d)", MOST_LISTED);
}

char **login_cgroups_parse(const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char **word = words; *word; word++) {
        if (**word && !add_path(paths, *word, error))
            return NULL;
    }
    if (paths->len == 0) {
        fail(error, ERROR_INVALID, "cgroups names none (name one, such as user.slice)");
        return NULL;
    }
    g_ptr_array_add(paths, NULL);
    return g_strdupv((char **)paths->pdata);
}

/* What `name` has between the two, or NULL. */
static char *between(const char *name, const char *prefix, const char *suffix)
{
    gsize around = strlen(prefix) + strlen(suffix);
    if (!name || strlen(name) <= around || !g_str_has_prefix(name, prefix) || !g_str_has_suffix(name, suffix))
        return NULL;
    return g_strndup(name + strlen(prefix), strlen(name) - around);
}

static gint64 uid_of_slice(const char *name)
{
    g_autofree char *number = between(name, "user-", ".slice");
    gint64 uid;
    return number && text_to_integer(number, &uid) && uid >= 0 ? uid : UNKNOWN;
}

gboolean login_cgroups_locate(const char *listed, const char *path, JobPlace *place)
{
    *place = (JobPlace){.uid = UNKNOWN};
    if (!is_within(path, listed) || !path[strlen(listed)])
        return FALSE;
    g_auto(GStrv) names = g_strsplit(path + strlen(listed) + 1, "/", 3);
    gint64 uid = uid_of_slice(strrchr(listed, '/') + 1);
    const char *slice = NULL, *session = names[0];
    if (uid == UNKNOWN && (uid = uid_of_slice(names[0])) != UNKNOWN) {
        slice = names[0];
        session = names[1];
    }
    g_autofree char *number = between(session, "session-", ".scope");
    /* Taking Slurm's cgroup for a session would hide the jobs in it. */
    if (!session || (uid == UNKNOWN ? strstr(session, "slurm") != NULL : !number))
        return FALSE;
    place->uid = uid;
    place->job_path = g_build_path("/", listed, slice ? slice : "", session, NULL);
    place->step = g_strdup(uid == 0 ? LOGIN_STEP_OF_ROOT : LOGIN_STEP);
    place->step_path = g_strdup(place->job_path);
    return TRUE;
}

char *login_cgroups_job(const char *node, const char *boot_id, const char *job_path)
{
    const char *name = strrchr(job_path, '/') + 1;
    g_autofree char *number = between(name, "session-", ".scope");
    g_autofree char *whole = g_strconcat(node, " ", boot_id, job_path, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    char *job = g_strdup_printf("%s-%.32s-%.8s", node, number ? number : name, digest);
    /* "_" and "+" would read as parts of an array or a heterogeneous job. */
    return g_strcanon(job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".", '-');
}
