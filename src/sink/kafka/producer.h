/* The outlet to Kafka. librdkafka is loaded when the first is opened. */
#pragma once

#include "sink/documents/document_sink.h"

/* Only in a build with HAVE_LIBRDKAFKA. */
extern const OutletType kafka_producer;
