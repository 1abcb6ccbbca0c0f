#include "cli/declared.h"

#include "api/namers.h"
#include "record/json.h"

/* One account, whatever the case of its name. */
typedef struct {
    GPtrArray *declared; /* Declaration */
    GPtrArray *used;     /* rows of the report */
} Account;

static void account_free(void *pointer)
{
    Account *account = pointer;
    g_ptr_array_unref(account->declared);
    g_ptr_array_unref(account->used);
    g_free(account);
}

static int by_name(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return g_ascii_strcasecmp(a, b);
}

static Account *account_of(GTree *accounts, const char *name)
{
    Account *account = g_tree_lookup(accounts, name ? name : "");
    if (!account) {
        account = g_new(Account, 1);
        *account = (Account){g_ptr_array_new(), g_ptr_array_new()};
        g_tree_insert(accounts, (void *)(name ? name : ""), account);
    }
    return account;
}

/* People write "Quantum ESPRESSO" for QuantumESPRESSO. */
static char *squeeze(const char *name)
{
    g_auto(GStrv) words = g_strsplit_set(name, " -_", -1);
    return g_strjoinv("", words);
}

static gboolean is_named(const Declaration *declaration, const char *software)
{
    g_autofree char *pattern = squeeze(declaration->software);
    g_autofree char *name = software ? squeeze(software) : NULL;
    return wildcard_matches(pattern, name);
}

/* Marks the declarations that the row meets. */
static void add_used(json_t *rows, json_t *used, const GPtrArray *declared, gboolean *met)
{
    gboolean as_declared = FALSE;
    for (guint i = 0; i < declared->len; i++) {
        if (is_named(declared->pdata[i], json_get_text(used, "software")))
            as_declared = met[i] = TRUE;
    }
    json_t *row = json_copy(used);
    json_put_text(row, "status", as_declared ? "declared" : "undeclared");
    json_array_append_new(rows, row);
}

static void add_unused(json_t *rows, const char *account, const char *software)
{
    json_t *row = json_add_object(rows);
    json_put_text(row, "account", account);
    json_put_text(row, "software", software);
    json_put_number(row, "jobs", 0);
    json_put_number(row, "users", 0);
    json_object_set_new(row, "cpu_hours", json_real(0));
    json_object_set_new(row, "core_hours", json_real(0));
    json_put_text(row, "last_used", NULL);
    json_put_text(row, "status", "unused");
}

static gboolean is_repeat(const GPtrArray *declared, guint index)
{
    const char *software = ((const Declaration *)declared->pdata[index])->software;
    for (guint i = 0; i < index; i++) {
        if (g_ascii_strcasecmp(((const Declaration *)declared->pdata[i])->software, software) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean add_account(void *name, void *pointer, void *rows)
{
    const Account *account = pointer;
    g_autofree gboolean *met = g_new0(gboolean, account->declared->len + 1);
    for (guint i = 0; i < account->used->len; i++)
        add_used(rows, account->used->pdata[i], account->declared, met);
    for (guint i = 0; i < account->declared->len; i++) {
        if (!met[i] && !is_repeat(account->declared, i))
            add_unused(rows, name, ((const Declaration *)account->declared->pdata[i])->software);
    }
    return FALSE;
}

json_t *declared_compare(const GPtrArray *declared, const json_t *used, const char *account)
{
    g_autoptr(GTree) accounts = g_tree_new_full(by_name, NULL, NULL, account_free);
    for (gsize i = 0; i < json_array_size(used); i++) {
        json_t *row = json_array_get(used, i);
        g_ptr_array_add(account_of(accounts, json_get_text(row, "account"))->used, row);
    }
    for (guint i = 0; i < declared->len; i++) {
        Declaration *declaration = declared->pdata[i];
        if (!account || g_ascii_strcasecmp(account, declaration->account) == 0)
            g_ptr_array_add(account_of(accounts, declaration->account)->declared, declaration);
    }
    json_t *rows = json_array();
    g_tree_foreach(accounts, add_account, rows);
    return rows;
}
