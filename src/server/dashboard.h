/* The routes of the dashboard: its files, and its sessions. */
#pragma once

#include "server/routes.h"

void dashboard_answer_file(void *server, Exchange *exchange);
void dashboard_answer_session(void *server, Exchange *exchange);
void dashboard_begin_session(void *server, Exchange *exchange);
void dashboard_end_session(void *server, Exchange *exchange);
