/* A thread that reads the directories of this node's running jobs. It sends their scripts and states, and
 * keeps what the recorder asks for. The node's spool is that of the running sge_execd, or of a shepherd. */
#pragma once

#include "scheduler/scheduler.h"

typedef struct Node Node;

/* The jobs that are running have been read when it returns. The arguments must outlive the result. */
Node *node_start(const SchedulerSettings *settings, const char *cluster, GError **error);
void node_stop(Node *node);

/* These two are as in Descent, and do not wait. */
gboolean node_locate(Node *node, const Launcher *shepherd, JobPlace *place);
gint64 node_find_gid(Node *node, const Launcher *shepherd);

#define GRIDENGINE_BATCH_STEP "batch"
