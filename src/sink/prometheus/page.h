/* A board in Prometheus's text format. */
#pragma once

#include "sink/prometheus/board.h"

GString *board_page(const Board *board);
