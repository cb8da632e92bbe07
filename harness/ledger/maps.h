/* The values in the BPF maps. The programs write them, and probes.cpp reads them. */
#pragma once

#include <linux/types.h>

enum { LEDGER_MAX_FUNCTIONS = 64 };

/* Fixed before the programs load. */
struct ledger_settings {
  __u64 page_size;
  __s32 agent; /* the process that starts the recorders */
};

/* What passed through one perf event, by its ID. An inherited event counts as its parent. */
struct ledger_event {
  __s32 cpu; /* -1 if the ring follows a thread */
  __s32 tid;
  __u64 committed;
  __u64 skipped;
  __u64 overrun;
  __u64 head; /* these two are set as the AUX ring is unmapped */
  __u64 tail;
  __u32 unmapped;
  __u32 overwrite;
};

/* A CoreSight path that is built and not yet released, by its address. */
struct ledger_path {
  __s64 enabled; /* enables less disables */
};

/* Places in the array of counters. The calls of each named function follow. */
enum ledger_counter {
  LEDGER_BUILT,
  LEDGER_ENABLED,
  LEDGER_RELEASED_ENABLED,
  LEDGER_MISSED, /* a map was full */
  LEDGER_FIRST_FUNCTION,
};
