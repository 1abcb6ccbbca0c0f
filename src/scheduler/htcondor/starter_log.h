/* What a starter says of its job, in its arguments and in its log. No user can write to either, so these
 * decide which job it runs. */
#pragma once

#include "base/launcher.h"

/* From the arguments. Each may be NULL. */
typedef struct {
    char *slot;       /* "slot1_2" */
    char *log_ending; /* follows STARTER_LOG and a dot */
    char *number;     /* of a job of the local universe, which has no slot */
} StarterCall;

/* The startd also calls a starter to learn what it can do. */
gboolean starter_is_query(GBytes *arguments);

/* The word after `option`, or NULL. */
const char *condor_option(GBytes *arguments, const char *option);

void starter_call_parse(GBytes *arguments, StarterCall *call);
void starter_call_clear(StarterCall *call);

typedef struct {
    char *number;           /* "12.3" */
    char *submit_hosts[2];  /* the shadow's name for its host, and the resolver's; either may be NULL */
    gboolean has_slot_user; /* the job runs under an account that is not its owner's */
} StarterWord;

void starter_word_clear(StarterWord *word);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StarterWord, starter_word_clear)

/* Each starter logs this and its pid before anything about its job. */
#define STARTER_BANNER "** PID = "

/* Reads the lines of the starter with that pid, which was `age_us` old when the last line was written.
 * Returns FALSE until they show that the job is about to run, and if they contradict each other. Changes
 * `text`. */
gboolean starter_log_parse(char *text, int pid, gint64 age_us, StarterWord *word);
