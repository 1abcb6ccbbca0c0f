#include "capture/proc_threads.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "capture/proc_reader.h"

enum {
    STAT_IO_WAIT = 42
};

typedef enum {
    ACCOUNTING_OFF,
    ACCOUNTING_ON,
    ACCOUNTING_UNTOLD, /* before Linux 5.14, only a wait shows that it is on */
} DelayAccounting;

typedef struct {
    ProcessId process;
    GArray *threads;
    ThreadReading ended;
    gboolean summed;
} Account;

struct ThreadLedger {
    GHashTable *accounts; /* ProcessId to Account */
};

static DelayAccounting delay_accounting(void)
{
    char text[8];
    if (file_read_small(AT_FDCWD, "/proc/sys/kernel/task_delayacct", text, sizeof text) <= 0)
        return ACCOUNTING_UNTOLD;
    return text[0] == '0' ? ACCOUNTING_OFF : ACCOUNTING_ON;
}

typedef char Text[1024];

/* Empty where the file is absent. */
static char *read_text(int pid, int thread, const char *name, Text text)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, thread, name);
    file_read_small(AT_FDCWD, path, text, sizeof(Text));
    return text;
}

/* The time on a processor, the time in its queue, and the number of turns, which is 0 if none are counted. */
static gint64 parse_cpu_wait_us(char *schedstat)
{
    gint64 figures[3];
    for (gsize i = 0; i < G_N_ELEMENTS(figures); i++)
        figures[i] = g_ascii_strtoll(schedstat, &schedstat, 10);
    return figures[2] ? figures[1] / 1000 : UNKNOWN;
}

static gint64 parse_io_wait_us(char *stat, DelayAccounting accounting)
{
    guint64 fields[STAT_IO_WAIT + 1];
    if (!proc_parse_stat(stat, fields, G_N_ELEMENTS(fields)) || fields[STAT_IO_WAIT] > G_MAXINT64 / TICK_US)
        return UNKNOWN;
    return fields[STAT_IO_WAIT] || accounting == ACCOUNTING_ON ? (gint64)fields[STAT_IO_WAIT] * TICK_US
                                                               : UNKNOWN;
}

static gint by_id(gconstpointer a, gconstpointer b)
{
    return ((const ThreadReading *)a)->id - ((const ThreadReading *)b)->id;
}

/* The process's own file of I/O would count its children too. */
GArray *proc_threads_read(int pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(ThreadReading));
    DelayAccounting accounting = delay_accounting();
    g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        Text text;
        ThreadReading thread = {(int)g_ascii_strtoll(name, NULL, 10), USAGE_UNKNOWN, DELAYS_UNKNOWN};
        gint64 *waits = thread.waits.counts;
        proc_add_io(&thread.io, read_text(pid, thread.id, "io", text));
        waits[DELAY_CPU_WAIT_US] = parse_cpu_wait_us(read_text(pid, thread.id, "schedstat", text));
        if (accounting != ACCOUNTING_OFF)
            waits[DELAY_IO_WAIT_US] = parse_io_wait_us(read_text(pid, thread.id, "stat", text), accounting);
        g_array_append_val(threads, thread);
    }
    g_array_sort(threads, by_id);
    return threads;
}

static void account_free(void *data)
{
    g_array_unref(((Account *)data)->threads);
    g_free(data);
}

ThreadLedger *thread_ledger_new(void)
{
    ThreadLedger *ledger = g_new(ThreadLedger, 1);
    ledger->accounts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, account_free);
    return ledger;
}

void thread_ledger_free(ThreadLedger *ledger)
{
    g_hash_table_unref(ledger->accounts);
    g_free(ledger);
}

static void add_reading(Usage *io, Delays *waits, const ThreadReading *thread)
{
    usage_add(io, &thread->io);
    delays_add(waits, &thread->waits);
}

/* A thread that is ending can be listed, and yet not be read. */
static void update(Account *account, GArray *threads)
{
    for (guint i = 0; i < account->threads->len; i++) {
        const ThreadReading *before = &g_array_index(account->threads, ThreadReading, i);
        ThreadReading *now = bsearch(before, threads->data, threads->len, sizeof *now, by_id);
        if (now) {
            usage_advance(&now->io, &before->io);
            delays_advance(&now->waits, &before->waits);
        } else {
            add_reading(&account->ended.io, &account->ended.waits, before);
        }
    }
    g_array_unref(account->threads);
    account->threads = g_array_ref(threads);
}

static Account *open_account(ThreadLedger *ledger, ProcessId process, GArray *threads)
{
    Account *account = g_new(Account, 1);
    *account = (Account){process, g_array_ref(threads), {0, USAGE_UNKNOWN, DELAYS_UNKNOWN}};
    g_hash_table_insert(ledger->accounts, &account->process, account);
    return account;
}

void thread_ledger_sum(ThreadLedger *ledger, GArray *threads, ProcessEvent *event)
{
    Account *account = ledger ? g_hash_table_lookup(ledger->accounts, &event->process) : NULL;
    if (account && threads->len)
        update(account, threads);
    else if (ledger && threads->len > 1)
        account = open_account(ledger, event->process, threads);
    if (account) {
        account->summed = TRUE;
        add_reading(&event->usage, &event->delays, &account->ended);
    }
    for (guint i = 0; i < threads->len; i++)
        add_reading(&event->usage, &event->delays, &g_array_index(threads, ThreadReading, i));
}

static gboolean is_stale(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    Account *account = value;
    gboolean stale = !account->summed;
    account->summed = FALSE;
    return stale;
}

void thread_ledger_prune(ThreadLedger *ledger)
{
    g_hash_table_foreach_remove(ledger->accounts, is_stale, NULL);
}
