/* Hears through inotify of cgroups that come and go, where no hook tells of them. */
#pragma once

#include "capture/cgroup_tree.h"

typedef struct {
    int inotify;               /* -1, with errno set, if there can be none */
    GHashTable *outer_watches; /* those on cgroups in which an anchor may appear */
    GHashTable *watches;       /* the others, by GroupId */
    gboolean must_search;
} CgroupNews;

CgroupNews *cgroup_news_new(void);
void cgroup_news_free(CgroupNews *news);

/* For a tree's CgroupWatch and CgroupUnwatch. */
void cgroup_news_watch(CgroupNews *news, const WatchedCgroup *cgroup);
void cgroup_news_unwatch(CgroupNews *news, GroupId group);

/* Brings the tree up to date, if anything has happened. */
void cgroup_news_follow(CgroupNews *news, CgroupTree *tree);
