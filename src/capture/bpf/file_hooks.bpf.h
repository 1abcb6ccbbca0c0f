/* The hooks on files, in two sets. The loader takes the functions' where the kernel allows that. */
#pragma once

#include "functions.bpf.h"
#include "system_calls.bpf.h"
