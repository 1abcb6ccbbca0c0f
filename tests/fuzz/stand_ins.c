/* The linker puts these in the place of clocks, pools of threads, other programs and servers. */
#include <munge.h>
#include <signal.h>
#include <stdlib.h>

#include "base/child.h"
#include "base/error.h"
#include "base/http.h"
#include "fuzz.h"

#define STAND_IN(type, name, ...)                                                                            \
    type __wrap_##name(__VA_ARGS__);                                                                         \
    type __wrap_##name(__VA_ARGS__)

static Input said;
static gint64 slept_us;
static GThreadPool *busy_pool;
static void *its_task;

void stand_ins_say(Input input)
{
    said = input;
}

void stand_ins_reset(void)
{
    said = (Input){0};
    slept_us = 0;
    g_random_set_seed(1);
}

STAND_IN(gint64, g_get_real_time, void)
{
    return FUZZ_NOW_US + slept_us;
}

STAND_IN(gint64, clock_boot_us, void)
{
    return FUZZ_BOOT_US + slept_us;
}

STAND_IN(gint64, g_get_monotonic_time, void)
{
    return FUZZ_NOW_US + slept_us;
}

STAND_IN(void, g_usleep, gulong duration_us)
{
    slept_us += (gint64)duration_us;
}

STAND_IN(gboolean, g_thread_pool_push, GThreadPool *pool, void *task, G_GNUC_UNUSED GError **error)
{
    busy_pool = pool;
    its_task = task;
    return TRUE;
}

/* Whoever waits for a task does it, since another thread's branches would be counted differently each time.
 */
STAND_IN(gboolean, g_cond_wait_until, G_GNUC_UNUSED GCond *condition, GMutex *lock,
         G_GNUC_UNUSED gint64 end_us)
{
    GThreadPool *pool = g_steal_pointer(&busy_pool);
    if (!pool)
        return FALSE;
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    g_mutex_unlock(lock);
    pool->func(its_task, pool->user_data);
    g_mutex_lock(lock);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    return TRUE;
}

/* It is the last thing in one of sacct's arguments, and in one of squeue's variables. */
static const char *find_delimiter(const char *const *words)
{
    for (; words && *words; words++) {
        if (g_str_has_prefix(*words, "--delimiter=") || g_str_has_prefix(*words, "SQUEUE_FORMAT2="))
            return strrchr(*words, '|');
    }
    return NULL;
}

/* The output comes in two pieces. */
STAND_IN(gboolean, child_run, const ChildCommand *command, ChildReader reader, void *data, GError **error)
{
    if (!said.text)
        return fail(error, ERROR_FAILED, "no program runs here");
    const char *delimiter = find_delimiter(command->arguments) ?: find_delimiter(command->environment);
    g_autoptr(GString) output = g_string_new(NULL);
    for (gsize i = 0; i < said.size; i++) {
        if (delimiter && said.text[i] == *FIELD_END)
            g_string_append(output, delimiter);
        else
            g_string_append_c(output, said.text[i]);
    }
    gsize half = output->len / 2;
    return reader(data, output->str, half, error) &&
           reader(data, output->str + half, output->len - half, error);
}

STAND_IN(GString *, http_exchange, G_GNUC_UNUSED HttpClient *client, G_GNUC_UNUSED const HttpRequest *request,
         long *status, GError **error)
{
    if (said.size == 0) {
        fail(error, ERROR_FAILED, "no server answers here");
        return NULL;
    }
    const char *newline = memchr(said.text, '\n', said.size),
               *end = newline ? newline : said.text + said.size;
    char *body;
    *status = (long)(strtoul(input_take_line(&said), &body, 10) % 1000);
    body += *body == ' ';
    return g_string_new_len(body, end - body);
}

/* A credential is munged's verdict as a digit, and then its payload. */
STAND_IN(munge_err_t, munge_decode, const char *credential, G_GNUC_UNUSED munge_ctx_t context, void **payload,
         int *size, uid_t *uid, G_GNUC_UNUSED gid_t *gid)
{
    char *rest;
    munge_err_t verdict = strtoul(credential, &rest, 10) % (EMUNGE_CRED_UNAUTHORIZED + 1);
    *size = (int)strlen(rest);
    *payload = *size > 0 ? memcpy(malloc(*size), rest, *size) : NULL;
    *uid = 4242;
    return verdict;
}
