#include "server/standing.h"

#include "base/error.h"
#include "base/log.h"
#include "program/paths.h"
#include "server/people.h"
#include "store/clusters.h"

struct Standings {
    People *people;
    const char *login_cluster;
    GMutex lock; /* for the rest */
    GHashTable *clusters;
    gint64 mark;
    LogFault ambiguous;
};

Standings *standings_new(const Config *config)
{
    Standings *standings = g_new0(Standings, 1);
    standings->people = people_new();
    standings->login_cluster = config_text(config, "login", "cluster");
    standings->clusters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&standings->lock);
    return standings;
}

void standings_free(Standings *standings)
{
    people_free(standings->people);
    g_hash_table_unref(standings->clusters);
    g_mutex_clear(&standings->lock);
    g_free(standings);
}

void standing_clear(Standing *standing)
{
    g_clear_pointer(&standing->clusters, g_ptr_array_unref);
    g_clear_pointer(&standing->coordinated, g_array_unref);
}

#define AMBIGUOUS                                                                                            \
    "the server holds several clusters, and does not know which of them have this host's users (name "       \
    "those as clusters in its [access] section, or write clusters = * if all do)"

/* With no word from the site, this host's users are those of the only cluster. Of two, either could be the
 * stranger. The one that is found is named in the viewer, so another that arrives meanwhile stays unseen. */
static gboolean add_only_cluster(Standings *standings, Store *store, GPtrArray *names, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&standings->lock);
    if (!store_note_clusters(store, &standings->mark, standings->clusters, error))
        return FALSE;
    const char *const own[] = {standings->login_cluster, RUN_CLUSTER, "", NULL};
    g_autofree const char **held = (const char **)g_hash_table_get_keys_as_array(standings->clusters, NULL);
    for (const char **name = held; *name; name++) {
        if (!g_strv_contains(own, *name))
            g_ptr_array_add(names, g_strdup(*name));
    }
    if (names->len > 1) {
        log_fault(&standings->ambiguous, "questions are refused: " AMBIGUOUS);
        return fail(error, ERROR_INVALID, AMBIGUOUS);
    }
    for (const char *const *name = own; *name; name++)
        g_ptr_array_add(names, g_strdup(*name));
    return TRUE;
}

json_t *standings_list_clusters(Standings *standings, Store *store, const Viewer *viewer, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&standings->lock);
    if (!store_note_clusters(store, &standings->mark, standings->clusters, error))
        return NULL;
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(standings->clusters), (GCompareFunc)g_strcmp0);
    json_t *list = json_array();
    for (const GList *each = names; each; each = each->next) {
        g_autofree char *name = g_utf8_make_valid(each->data, -1);
        if (*name && viewer_is_on(viewer, each->data))
            json_array_append_new(list, json_string(name));
    }
    return list;
}

static void add_accounts(People *people, const Caller *caller, Standing *standing)
{
    for (guint i = 0; i < caller->realm->coordinations->len; i++) {
        const Coordination *each = caller->realm->coordinations->pdata[i];
        if (!viewer_is_on(&standing->viewer, each->cluster) ||
            !people_include(people, each->users, caller->uid))
            continue;
        for (char **account = each->accounts; *account; account++)
            g_array_append_vals(standing->coordinated, &(ClusterAccount){each->cluster, *account}, 1);
    }
    standing->viewer.coordinated = (const ClusterAccount *)standing->coordinated->data;
}

gboolean standings_find(Standings *standings, Store *store, const Caller *caller, Standing *standing,
                        GError **error)
{
    const Realm *realm = caller->realm;
    *standing = (Standing){{.uid = caller->uid},
                           g_ptr_array_new_with_free_func(g_free),
                           g_array_new(TRUE, TRUE, sizeof(ClusterAccount))};
    Viewer *viewer = &standing->viewer;
    viewer->administrator = people_include(standings->people, realm->site_administrators, caller->uid);
    viewer->cluster_administrator = people_include(standings->people, realm->administrators, caller->uid);
    if (realm_has_all_clusters(realm)) {
        viewer->administrator |= viewer->cluster_administrator;
    } else if (*realm->clusters) {
        viewer->clusters = (const char *const *)realm->clusters;
    } else if (!viewer->administrator) {
        if (!add_only_cluster(standings, store, standing->clusters, error))
            return FALSE;
        g_ptr_array_add(standing->clusters, NULL);
        viewer->clusters = (const char *const *)standing->clusters->pdata;
    }
    add_accounts(standings->people, caller, standing);
    return TRUE;
}
