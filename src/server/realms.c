#include "server/realms.h"

#include "api/words.h"
#include "base/error.h"
#include "base/text.h"

#define OWN_SECTION "access"

static void coordination_free(void *pointer)
{
    Coordination *coordination = pointer;
    g_free(coordination->cluster);
    g_strfreev(coordination->accounts);
    g_strfreev(coordination->users);
    g_free(coordination);
}

static void realm_free(void *pointer)
{
    Realm *realm = pointer;
    g_free(realm->section);
    g_strfreev(realm->clusters);
    g_strfreev(realm->munge_sockets);
    g_strfreev(realm->administrators);
    g_strfreev(realm->site_administrators);
    g_ptr_array_unref(realm->coordinations);
    g_free(realm);
}

static Realm *realm_new(const Config *config, const char *section)
{
    Realm *realm = g_new(Realm, 1);
    const char *sockets = config_text(config, section, "munge_socket");
    *realm = (Realm){
        g_strdup(section),
        words_split(config_text(config, section, "clusters")),
        sockets ? words_split(sockets) : g_strdupv((char *[]){"", NULL}),
        words_split(config_text(config, section, "administrators")),
        words_split(config_text(config, section, "site_administrators")),
        g_ptr_array_new_with_free_func(coordination_free),
    };
    return realm;
}

static gboolean has(GStrv words, const char *word)
{
    return g_strv_contains((const char *const *)words, word);
}

gboolean realm_has_all_clusters(const Realm *realm)
{
    return has(realm->clusters, ALL_CLUSTERS);
}

/* This host's name service would give another realm's uid to the wrong person. */
static gboolean check_people(const Config *config, const Realm *realm, const char *section, const char *key,
                             GError **error)
{
    g_auto(GStrv) people = words_split(config_text(config, section, key));
    for (char **word = people; !g_str_equal(realm->section, OWN_SECTION) && *word; word++) {
        gint64 uid;
        if (g_str_equal(*word, "root") || text_to_integer(*word, &uid))
            continue;
        fail(error, ERROR_INVALID, "this host cannot look up %s among the users of [%s] (give uids)", *word,
             realm->section);
        return config_blame(config, section, key, error);
    }
    return TRUE;
}

static gboolean check_apart(const Config *config, const Realm *realm, const char *key, GStrv words,
                            GStrv earlier, GError **error)
{
    for (; *words; words++) {
        if (!has(earlier, *words))
            continue;
        fail(error, ERROR_INVALID, "%s is also in another section's %s (keep it in one)", *words, key);
        return config_blame(config, realm->section, key, error);
    }
    return TRUE;
}

static gboolean check_realm(const Config *config, const GPtrArray *realms, guint index, GError **error)
{
    const Realm *realm = realms->pdata[index];
    if (realms->len > 1 && (!*realm->clusters || realm_has_all_clusters(realm))) {
        fail(error, ERROR_INVALID,
             "with several groups of users, each must name its clusters (set clusters)");
        return config_blame(config, realm->section, "clusters", error);
    }
    if (index > 0 && !config_text(config, realm->section, "munge_socket")) {
        fail(error, ERROR_INVALID, "these users need a munged with their clusters' key (set munge_socket)");
        return config_blame(config, realm->section, "munge_socket", error);
    }
    for (guint i = 0; i < index; i++) {
        const Realm *other = realms->pdata[i];
        if (!check_apart(config, realm, "clusters", realm->clusters, other->clusters, error) ||
            !check_apart(config, realm, "munge_socket", realm->munge_sockets, other->munge_sockets, error))
            return FALSE;
    }
    return check_people(config, realm, realm->section, "administrators", error) &&
           check_people(config, realm, realm->section, "site_administrators", error);
}

static Realm *find_realm(const GPtrArray *realms, const char *cluster)
{
    for (guint i = 0; i < realms->len; i++) {
        Realm *realm = realms->pdata[i];
        if (!*realm->clusters || realm_has_all_clusters(realm) || has(realm->clusters, cluster))
            return realm;
    }
    return NULL;
}

static gboolean add_coordination(const Config *config, const char *section, const GPtrArray *realms,
                                 GError **error)
{
    for (const char *const *key = (const char *[]){"cluster", "accounts", "users", NULL}; *key; key++) {
        if (config_text(config, section, *key))
            continue;
        fail(error, ERROR_INVALID, "%s is missing (set cluster, accounts and users)", *key);
        return config_blame(config, section, *key, error);
    }
    const char *cluster = config_text(config, section, "cluster");
    Realm *realm = find_realm(realms, cluster);
    if (!realm) {
        fail(error, ERROR_INVALID, "the users of %s are not known (add it to clusters in [access])", cluster);
        return config_blame(config, section, "cluster", error);
    }
    Coordination *coordination = g_new(Coordination, 1);
    *coordination = (Coordination){g_strdup(cluster), words_split(config_text(config, section, "accounts")),
                                   words_split(config_text(config, section, "users"))};
    g_ptr_array_add(realm->coordinations, coordination);
    return check_people(config, realm, section, "users", error);
}

GPtrArray *realms_load(const Config *config, GError **error)
{
    g_autoptr(GPtrArray) realms = g_ptr_array_new_with_free_func(realm_free);
    g_autofree const char **others = config_sections(config, OWN_SECTION ".");
    g_ptr_array_add(realms, realm_new(config, OWN_SECTION));
    for (const char **section = others; *section; section++)
        g_ptr_array_add(realms, realm_new(config, *section));
    for (guint i = 0; i < realms->len; i++) {
        if (!check_realm(config, realms, i, error))
            return NULL;
    }
    g_autofree const char **coordinators = config_sections(config, "coordinators.");
    for (const char **section = coordinators; *section; section++) {
        if (!add_coordination(config, *section, realms, error))
            return NULL;
    }
    return g_steal_pointer(&realms);
}
