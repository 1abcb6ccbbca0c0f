/* The Grid Engine cell that this host belongs to. */
#pragma once

#include "base/config.h"

typedef struct {
    char *root, *name;
    char *common; /* the directory that all its hosts share */
    char *cluster;
    char *master_spool; /* may be NULL, as may the next two */
    char *master_port;
    char *programs; /* the directory of a daemon that runs here */
} Cell;

/* Goes by the configuration, the environment, root's running daemons and Debian's place. Returns NULL if
 * there is none, with an error only if the configuration names one. */
Cell *cell_find(const Config *config, GError **error);
void cell_free(Cell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cell, cell_free)

gboolean cell_master_is(const Cell *cell, const char *host);

/* The path of its qstat, or NULL. */
char *cell_find_qstat(const Cell *cell);

/* The spool of the sge_execd that runs here, or NULL. */
char *cell_find_node_spool(void);
