/* Who may see what. Someone else's job looks the same as no job. sqlite/visible.c holds the rule. */
#pragma once

#include <glib.h>

typedef struct {
    const char *cluster;
    const char *account;
} ClusterAccount;

/* Who asks. Only administrators see a job with no owner. */
typedef struct {
    gint64 uid;
    gboolean administrator; /* of every cluster */

    /* Where `uid` means this person, NULL-terminated; NULL for everywhere. "" stands for records that name no
     * cluster. */
    const char *const *clusters;
    gboolean cluster_administrator; /* of those clusters */

    /* The accounts whose jobs they see too, up to a zeroed entry; may be NULL. */
    const ClusterAccount *coordinated;
} Viewer;

static inline gboolean viewer_is_on(const Viewer *viewer, const char *cluster)
{
    return viewer->administrator || !viewer->clusters ||
           g_strv_contains(viewer->clusters, cluster ? cluster : "");
}

static inline gboolean viewer_administers(const Viewer *viewer, const char *cluster)
{
    return viewer->administrator || (viewer->cluster_administrator && viewer_is_on(viewer, cluster));
}
