/* The reader's side of one account in the hooks' maps: its entries, and what has been reported of them. */
#pragma once

#include "capture/bpf/file_counter.h"
#include "capture/bpf/file_hooks.h"

typedef struct {
    GroupId group;
    GroupId job; /* 0 if it has none */
    const FileHooks *files;
    CountingPlan wanted;
    struct plan plan;          /* as the hooks have it */
    struct ledger ledger;      /* as last read */
    guint64 earlier_names;     /* before this generation */
    gint64 retired_us;         /* when the last generation ended */
    gint64 naming_ns;          /* spent since it was last collected */
    GHashTable *named;         /* count_key to entry */
    gboolean has_most_entries; /* of all accounts, at the last survey */
    GPtrArray *mounts;         /* entries */
    GHashTable *recent_calls;  /* device to how many the last collection found */
} Account;

Account *account_new(const FileHooks *files, GroupId group);
void account_free(Account *account);

/* Deletes all of it from the hooks' maps. */
void account_erase(Account *account);

void account_take_name(Account *account, const struct name_message *message);

/* Returns whether its entries are so many, or so idle, that it is time for a new generation. */
gboolean account_collect(Account *account, const FileListener *listener, double scale, CountingTally *tally);

/* Tells the hooks what is `wanted`, and how many names a generation may have. */
void account_plan(Account *account, gboolean new_generation, guint64 name_quota);
