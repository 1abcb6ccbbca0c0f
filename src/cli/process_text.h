/* One process of the "procs" document in words. Strings last as long as the page. */
#pragma once

#include "cli/format.h"

/* The command of the `const json_t *` in `processes` if they all have the same, else their executable. */
const char *process_text_commands(Page *page, const GPtrArray *processes);

/* "ok", "exit 3", "SIGKILL", "exec", "running" or "not seen" */
const char *process_text_ending(Page *page, const json_t *process);
Style process_text_style(const json_t *process);

/* "sent by the scheduler", and so on; NULL if no sender is known. */
const char *process_text_killer(Page *page, const json_t *process);

/* Equal for processes that may share a line: the same program, step and ending. */
const char *process_text_likeness(Page *page, const json_t *process);
