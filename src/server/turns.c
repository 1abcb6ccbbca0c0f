#include "server/turns.h"

enum {
    OPEN_PER_THREAD = 16
};

typedef struct {
    Turns *turns;
    Caller caller;
    guint open;
    guint pooled;   /* its tasks that run, or are next to */
    GQueue waiting; /* Turn */
} User;

typedef struct {
    User *user;
    void *task;
} Turn;

struct Turns {
    void (*run)(void *task, void *context);
    void *context;
    GThreadPool *pool;
    guint threads;
    gint64 most_per_user;
    GMutex lock;
    GPtrArray *users; /* those with something open or pooled */
    guint open;
};

static void move_on(User *user)
{
    Turns *turns = user->turns;
    while (user->pooled < MAX(turns->threads / 2, 1) && user->waiting.length > 0) {
        user->pooled++;
        g_thread_pool_push(turns->pool, g_queue_pop_head(&user->waiting), NULL);
    }
    if (user->open == 0 && user->pooled == 0)
        g_ptr_array_remove_fast(turns->users, user);
}

static void take_turn(void *pointer, void *data)
{
    Turns *turns = data;
    g_autofree Turn *turn = pointer;
    turns->run(turn->task, turns->context);
    g_mutex_lock(&turns->lock);
    turn->user->pooled--;
    move_on(turn->user);
    g_mutex_unlock(&turns->lock);
}

static void close_turn(void *pointer)
{
    User *user = pointer;
    Turns *turns = user->turns;
    g_mutex_lock(&turns->lock);
    turns->open--;
    user->open--;
    move_on(user);
    g_mutex_unlock(&turns->lock);
}

Turns *turns_new(const Config *config, void (*run)(void *task, void *context), void *context)
{
    Turns *turns = g_new0(Turns, 1);
    turns->run = run;
    turns->context = context;
    turns->threads = (guint)MIN(config_number(config, "server", "query_threads"), 1024);
    turns->most_per_user = config_number(config, "server", "max_queries_per_user");
    turns->pool = g_thread_pool_new(take_turn, turns, (int)turns->threads, FALSE, NULL);
    turns->users = g_ptr_array_new_with_free_func(g_free);
    g_mutex_init(&turns->lock);
    return turns;
}

void turns_free(Turns *turns)
{
    g_thread_pool_free(turns->pool, FALSE, TRUE);
    g_ptr_array_unref(turns->users);
    g_mutex_clear(&turns->lock);
    g_free(turns);
}

static User *find_user(Turns *turns, const Caller *caller)
{
    for (guint i = 0; i < turns->users->len; i++) {
        User *user = turns->users->pdata[i];
        if (user->caller.uid == caller->uid && user->caller.realm == caller->realm)
            return user;
    }
    User *user = g_new(User, 1);
    *user = (User){turns, *caller};
    g_ptr_array_add(turns->users, user);
    return user;
}

gboolean turns_queue(Turns *turns, const Caller *caller, Exchange *exchange, void *task)
{
    g_mutex_lock(&turns->lock);
    User *user = find_user(turns, caller);
    gboolean greedy = user->open >= turns->most_per_user;
    gboolean taken = !greedy && turns->open < OPEN_PER_THREAD * turns->threads;
    if (taken) {
        Turn *turn = g_new(Turn, 1);
        *turn = (Turn){user, task};
        turns->open++;
        user->open++;
        exchange_on_end(exchange, close_turn, user);
        g_queue_push_tail(&user->waiting, turn);
    }
    move_on(user);
    g_mutex_unlock(&turns->lock);
    if (greedy)
        exchange_refuse(exchange, REFUSAL_TOO_MANY_QUERIES,
                        "you have %" G_GINT64_FORMAT " questions open (wait for their answers, or raise "
                        "max_queries_per_user in [server])",
                        turns->most_per_user);
    else if (!taken)
        exchange_refuse(exchange, REFUSAL_BUSY,
                        "too many questions are open (try again soon, or raise query_threads in [server])");
    return taken;
}

guint turns_count(Turns *turns)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&turns->lock);
    return turns->open;
}
