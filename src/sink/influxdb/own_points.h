/* The measurements that start with "jobtrail_", whose fields have the names and units of the records. */
#pragma once

#include "sink/choice.h"
#include "sink/influxdb/change.h"

/* The kinds that own_points_add_record takes. */
RecordChoice own_points_kinds(void);

void own_points_add_change(GString *body, const Change *change);

/* Lists and bytes, and so all scripts, arguments and environments, are left out. */
void own_points_add_record(GString *body, const Record *record);
