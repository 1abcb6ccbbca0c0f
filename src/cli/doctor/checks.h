/* The checks of docs/doctor.md, and what they share. */
#pragma once

#include "cli/doctor/checkup.h"
#include "program/pipeline.h"

/* The booleans that checks hand on. Beside them are the daemon's "vitals" or the reason for its "silence",
 * the batch "cluster", all "clusters" that this host makes records of, and the clock's "ahead_us". */
#define FACT_DOWN "down"                 /* no daemon runs in the data directory */
#define FACT_SERVERS_DATA "servers_data" /* the data directory is a server's */
#define FACT_CONTROLLER "controller"     /* of any scheduler */
#define FACT_RUNS_JOBS "runs_jobs"       /* or has logins to record */
#define FACT_LOGINS "logins"
#define FACT_SENDS_SPOOL "sends_spool"

/* daemon.c. The first asks the daemon and prints nothing, since the others go by its options. */
void check_vitals(Checkup *checkup);
void check_configuration(Checkup *checkup);
void check_agent(Checkup *checkup);
void check_store(Checkup *checkup);

/* The running daemon's answer, or NULL. */
const json_t *checkup_vitals(const Checkup *checkup);

/* Whether this host has a daemon, or should have. */
gboolean checkup_expects_daemon(const Checkup *checkup);

/* As the daemon has them, or would. `config` is NULL if it cannot be loaded. */
PipelineSettings checkup_pipeline(Checkup *checkup, GError **error);

/* Has questions go to the ClickHouse database in [store], if the data directory stands for that. */
gboolean checkup_locate_store(Checkup *checkup, GError **error);

/* schedulers.c */
void check_scheduler(Checkup *checkup);
void check_spool(Checkup *checkup);
void check_cgroups(Checkup *checkup);
void check_bpf(Checkup *checkup);

/* servers.c */
void check_server(Checkup *checkup);
void check_clock(Checkup *checkup);

/* sinks.c */
void check_journal(Checkup *checkup);
void check_sinks(Checkup *checkup);

/* mounts.c */
void check_mounts(Checkup *checkup);

/* job.c */
void check_job(Checkup *checkup);
