/* A realm is a group of clusters on which a uid means one person: an [access] or [access.NAME] section. */
#pragma once

#include "base/config.h"

typedef struct {
    char *section;
    GStrv clusters;      /* empty if they are not named */
    GStrv munge_sockets; /* "" is MUNGE's own default */
    GStrv administrators;
    GStrv site_administrators;
    GPtrArray *coordinations; /* Coordination */
} Realm;

/* A [coordinators.NAME] section. */
typedef struct {
    char *cluster;
    GStrv accounts;
    GStrv users;
} Coordination;

#define ALL_CLUSTERS "*"

/* The first is this host's own, whose users its name service and its kernel know. */
GPtrArray *realms_load(const Config *config, GError **error);

gboolean realm_has_all_clusters(const Realm *realm);
