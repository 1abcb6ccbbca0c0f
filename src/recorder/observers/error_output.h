/* Keeps the end of the error output of a job that ended badly. */
#pragma once

#include "recorder/observer.h"

extern const ObserverType error_output_observer;
