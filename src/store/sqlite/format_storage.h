/* The tables about storage in format 1. For format.c alone. */
#pragma once

/* clang-format off */
#define FILE_USE \
    "read_bytes INT, write_bytes INT, reads INT, writes INT, opens INT, metadata_calls INT, mappings INT," \
    " random_reads INT, reads_under_4k INT, reads_under_64k INT, reads_under_1m INT, reads_from_1m INT," \
    " no_space INT, over_quota INT, denied INT, not_found INT, io_us INT"

#define STORAGE_TABLES \
    "CREATE TABLE files (" OF_STAY ", run INT, mount TEXT, path TEXT, is_directory INT, number INT, " \
    FILE_USE ", size_bytes INT, modified_us INT, first_used_us INT, last_used_us INT, estimated INT);" \
    "CREATE INDEX files_by_key ON files (stay, path);" \
    "CREATE INDEX files_by_use ON files (stay, last_used_us);" \
    \
    /* The stays that have lost rows to their job's limits. */ \
    "CREATE TABLE file_cuts (stay INT NOT NULL, cause TEXT NOT NULL, PRIMARY KEY (stay, cause)) WITHOUT ROWID;" \
    \
    "CREATE TABLE mounts (" OF_STAY ", run INT, path TEXT, device TEXT, file_system TEXT, storage TEXT," \
    " shared INT, " FILE_USE ", estimated INT);" \
    "CREATE INDEX mounts_by_key ON mounts (stay, run, path);" \
    \
    "CREATE TABLE failed_calls (" OF_STAY ", pid INT, process_number INT, executable TEXT, call INT," \
    " path TEXT, error TEXT, count INT);" \
    "CREATE INDEX failed_calls_by_key ON failed_calls (stay, pid);" \
    \
    "CREATE TABLE mount_health (id INTEGER PRIMARY KEY, " HEAD ", path TEXT, device TEXT, storage TEXT," \
    " automounted INT, since_us INT, state INT, error TEXT, probes INT, latency_us INT," \
    " worst_latency_us INT);" \
    "CREATE INDEX mount_health_by_key ON mount_health (node, since_us);" \
    "CREATE INDEX mount_health_by_time ON mount_health (time_us);"
/* clang-format on */
