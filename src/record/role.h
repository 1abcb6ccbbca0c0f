/* What the programs that every job runs are for. */
#pragma once

typedef enum {
    ROLE_PROGRAM,
    ROLE_SHELL,
    ROLE_LAUNCHER, /* its tasks need not be its descendants */
    ROLE_RELAY,    /* it runs other commands, and fails if they do */
    ROLE_TOOL,     /* it is never what a job is for */
    ROLE_PROBE,    /* a tool whose exit code answers a question, or whose failure a script can ignore */
} Role;

/* By a command's name, without its directory. */
Role role_of(const char *name);
