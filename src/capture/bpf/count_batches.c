#include "capture/bpf/count_batches.h"

#include <bpf/bpf.h>
#include <errno.h>

enum {
    BATCH_ENTRIES = 128
};

void count_batches_read(int map, CountsTaker take, void *context)
{
    struct count_key keys[BATCH_ENTRIES];
    struct counts values[BATCH_ENTRIES];
    __u32 bucket;
    int result = 0;
    for (void *from = NULL; result == 0; from = &bucket) {
        __u32 count = BATCH_ENTRIES;
        result = bpf_map_lookup_batch(map, from, &bucket, keys, values, &count, NULL);
        if (result != 0 && errno != ENOENT) /* which comes with the last ones */
            return;
        for (__u32 i = 0; i < count; i++)
            take(context, &keys[i], &values[i]);
    }
}
