/* A job's attributes, from an accounting line or a job file. A resource is named as in "Resource_List.mem".
 */
#pragma once

#include "record/record.h"

typedef GHashTable PbsAttributes;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PbsAttributes, g_hash_table_unref)

PbsAttributes *pbs_attributes_new(void);

/* The first value of a name holds, since a user's text may pass for later ones. */
void pbs_attributes_add(PbsAttributes *attributes, const char *name, const char *value);
const char *pbs_attribute(PbsAttributes *attributes, const char *name);

/* Sets what was asked for and, from exec_host, where the job runs. */
void pbs_set_resources(JobStateRecord *job, PbsAttributes *attributes);

/* "123.server", "123[4].server" or "123[].server", where ".server" may be missing. */
typedef struct {
    gint64 number;
    gint64 index; /* UNKNOWN unless it is an array's task */
    gboolean is_array;
    const char *server; /* the rest of the text, which may be empty */
} PbsId;

gboolean pbs_id_parse(const char *text, PbsId *id);

/* A cluster is named for its server, without domain or port. NULL for an empty name. */
char *pbs_cluster_of(const char *server);
