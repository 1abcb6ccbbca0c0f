#include "capture/cgroup_news.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "base/files.h"

CgroupNews *cgroup_news_new(void)
{
    CgroupNews *news = g_new(CgroupNews, 1);
    *news = (CgroupNews){-1, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), TRUE};
    news->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return news;
}

void cgroup_news_free(CgroupNews *news)
{
    descriptor_clear(&news->inotify);
    g_hash_table_unref(news->outer_watches);
    g_hash_table_unref(news->watches);
    g_free(news);
}

void cgroup_news_watch(CgroupNews *news, const WatchedCgroup *cgroup)
{
    int watch = inotify_add_watch(news->inotify, cgroup->directory, IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (watch < 0)
        news->must_search = TRUE;
    else if (cgroup->group)
        g_hash_table_insert(news->watches, GSIZE_TO_POINTER(cgroup->group), GINT_TO_POINTER(watch));
    else
        g_hash_table_add(news->outer_watches, GINT_TO_POINTER(watch));
}

/* A watch can outlast its cgroup, and a user may have only so many. */
void cgroup_news_unwatch(CgroupNews *news, GroupId group)
{
    int watch = GPOINTER_TO_INT(g_hash_table_lookup(news->watches, GSIZE_TO_POINTER(group)));
    if (g_hash_table_remove(news->watches, GSIZE_TO_POINTER(group)))
        inotify_rm_watch(news->inotify, watch);
}

void cgroup_news_follow(CgroupNews *news, CgroupTree *tree)
{
    char buffer[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    gboolean changed = FALSE;
    for (ssize_t length; (length = read(news->inotify, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + length;) {
            const struct inotify_event *event = (const void *)at;
            changed |= !(event->mask & IN_ATTRIB); /* which is the drop directory's */
            if (event->mask & IN_IGNORED)
                g_hash_table_remove(news->outer_watches, GINT_TO_POINTER(event->wd));
            else if (event->wd < 0 || g_hash_table_contains(news->outer_watches, GINT_TO_POINTER(event->wd)))
                news->must_search = TRUE;
            at += sizeof *event + event->len;
        }
    }
    if (news->must_search) {
        news->must_search = FALSE;
        cgroup_tree_search(tree);
    } else if (changed) {
        cgroup_tree_refresh(tree);
    }
}
