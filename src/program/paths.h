/* Where the programs keep things unless they are told otherwise. */
#pragma once

#define DEFAULT_CONFIG_PATH "/etc/jobtrail/jobtrail.conf"
#define SYSTEM_DATA_DIRECTORY "/var/lib/jobtrail"
#define RUN_CLUSTER "local" /* where `jobtrail run` files its jobs */

/* `given` if it is not NULL, else $JOBTRAIL_DATA, else /var/lib/jobtrail for root and
 * ~/.local/share/jobtrail for anyone else with a home. Hosts cannot share a store, so on a network file
 * system that has a folder for each. */
char *paths_data_directory(const char *given);
