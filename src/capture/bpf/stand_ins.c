#include "capture/bpf/stand_ins.h"

#include <sys/epoll.h>

#include "capture/proc_reader.h"

CgroupNews *stand_ins_start(const FileHooks *files, int epoll)
{
    struct hooks *hooks = files->hooks;
    hooks->bss->frees_unseen = !hooks->links.on_free;
    hooks->bss->failing_exits_unseen = !hooks->links.on_failing_exit;
    if (hooks->links.on_cgroup_mkdir)
        return NULL;
    CgroupNews *news = cgroup_news_new();
    epoll_ctl(epoll, EPOLL_CTL_ADD, news->inotify, &(struct epoll_event){EPOLLIN});
    return news;
}

void stand_ins_look(const FileHooks *files, CgroupNews *news, CgroupTree *tree)
{
    if (news)
        cgroup_news_follow(news, tree);
    if (!files->hooks->links.on_cgroup_rmdir)
        cgroup_tree_refresh(tree);
    if (refusals_have(files->refused, files->hooks->progs.on_regrouping))
        file_hooks_announce_change(files);
}

gboolean stand_ins_sweep(const CgroupTree *tree, GArray *events)
{
    gboolean whole = TRUE;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) cgroups = cgroup_tree_list(tree);
    for (const GList *item = cgroups; item; item = item->next) {
        const WatchedCgroup *cgroup = item->data;
        g_autoptr(GArray) pids = cgroup_list_pids(cgroup->directory, cgroup->leaf);
        for (guint i = 0; i < pids->len; i++) {
            int pid = g_array_index(pids, int, i);
            ProcessEvent event;
            ProcResult result =
                g_hash_table_add(seen, GINT_TO_POINTER(pid)) ? proc_read_usage(pid, &event) : PROC_ABSENT;
            whole &= result != PROC_STUCK;
            event.group = cgroup->group;
            if (result == PROC_READ)
                g_array_append_val(events, event);
        }
    }
    return whole;
}
