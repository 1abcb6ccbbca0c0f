/* How a running daemon is doing, for `jobtrail doctor`. Its main loop answers on a private socket in the data
 * directory, so an answer shows that the loop turns, and an idle daemon does nothing for it. */
#pragma once

#include "program/pipeline.h"
#include "program/reload.h"
#include "record/json.h"
#include "recorder/recorder.h"

typedef struct Vitals Vitals;

/* Adds what only this program knows. */
typedef void VitalsDescriber(void *context, json_t *vitals);

/* Only the journal's holder may call it. `config_path` may be NULL. A failure is logged, and gives NULL. */
Vitals *vitals_start(const PipelineSettings *settings, const char *config_path, const Reload *reload,
                     VitalsDescriber *describe, void *context);
void vitals_stop(Vitals *vitals);

/* It answers only while it has a journal, and askers wait meanwhile. Either may be NULL. */
void vitals_answer_for(Vitals *vitals, Journal *journal);

/* For an agent's describer. `schedulers` ends with a zeroed entry, and `recorder` may be NULL. */
void vitals_put_recording(json_t *vitals, const Scheduler *schedulers, Recorder *recorder);

/* Fails with ERROR_NOT_FOUND if no daemon runs there, and ERROR_TIMEOUT if one does not answer. The answer's
 * "uid" and "pid" are the kernel's word. */
json_t *vitals_ask(const char *data_directory, gint64 timeout_us, GError **error);
