/* Tells each scheduler that listens how its jobs and the node's mounts are doing. */
#pragma once

#include "recorder/recorder.h"

typedef struct Herald Herald;

/* `recorder` is where the agent keeps its recorder, which it may replace. */
Herald *herald_new(const Config *config, RecordOutput next, Recorder *const *recorder);

/* Before the recorder that will serve this scheduler is made. */
void herald_add(Herald *herald, Scheduler scheduler);

/* Whether it names software, and `next` has other rules for that. */
gboolean herald_is_outdated(const Herald *herald, const Config *next);

/* What the recorder is to send its records to. */
RecordOutput herald_output(Herald *herald);

/* Frees the recorder, and tells the schedulers what its last reports say of the jobs that go on. */
void herald_retire(Herald *herald, Recorder *recorder);

/* After the recorder, and before the schedulers. */
void herald_free(Herald *herald);
