/*
 * The ledger's kernel side. These are kprobes: arm64 Linux 6.1 has no fentry, and on later kernels
 * it would pin the modules that scenarios unload.
 */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
/* These need the kernel's types first. */
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "maps.h"

/* Only the fields that are read. libbpf finds their places in the running kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct {
  int pid;
  int tgid;
  struct task_struct* real_parent;
};
struct perf_buffer {
  long aux_head;
  int aux_nr_pages;
  int aux_overwrite;
  struct {
    int value; /* an atomic_t or a refcount_t, by version */
  } aux_mmap_count;
  void* user_page;
};
struct hw_perf_event {
  struct task_struct* target;
};
struct perf_event {
  struct hw_perf_event hw;
  struct perf_event* parent;
  int cpu;
  struct perf_buffer* rb;
  __u64 id;
};
struct perf_output_handle {
  struct perf_event* event;
  struct perf_buffer* rb;
  unsigned long size;
};
struct file {
  void* private_data;
};
struct vm_area_struct {
  unsigned long vm_pgoff;
  struct file* vm_file;
};
#pragma clang attribute pop

#define MAP(name, kind, entries, key_type, value_type) \
  struct {                                             \
    __uint(type, kind);                                \
    __uint(max_entries, entries);                      \
    __type(key, key_type);                             \
    __type(value, value_type);                         \
  } name SEC(".maps")

/* The loader sizes the first two for the machine. */
MAP(events, BPF_MAP_TYPE_HASH, 1, __u64, struct ledger_event);
MAP(paths, BPF_MAP_TYPE_HASH, 1, __u64, struct ledger_path);
MAP(enabling, BPF_MAP_TYPE_HASH, 1024, __u64, __u64); /* a call's stack pointer, to its path */
MAP(counters, BPF_MAP_TYPE_ARRAY, LEDGER_FIRST_FUNCTION + LEDGER_MAX_FUNCTIONS, __u32, __u64);

const volatile struct ledger_settings settings;

static __always_inline void count(__u32 counter) {
  __u64* value = bpf_map_lookup_elem(&counters, &counter);
  if (value) __sync_fetch_and_add(value, 1);
}

static __always_inline struct ledger_event* account_of(struct perf_event* event) {
  struct perf_event* parent = BPF_CORE_READ(event, parent);
  if (parent) event = parent;
  const __u64 id = BPF_CORE_READ(event, id);
  struct ledger_event* account = bpf_map_lookup_elem(&events, &id);
  if (account) return account;
  const struct ledger_event fresh = {.cpu = BPF_CORE_READ(event, cpu),
                                     .tid = BPF_CORE_READ(event, hw.target, pid)};
  bpf_map_update_elem(&events, &id, &fresh, BPF_NOEXIST);
  account = bpf_map_lookup_elem(&events, &id);
  if (!account) count(LEDGER_MISSED);
  return account;
}

static __always_inline __u64 tail_of(struct perf_buffer* ring) {
  const struct perf_event_mmap_page* page = BPF_CORE_READ(ring, user_page);
  __u64 tail = 0;
  bpf_probe_read_kernel(&tail, sizeof tail, &page->aux_tail);
  return tail;
}

/* Unmapping a ring stops its events, and no reader can see what they commit then. */
static __always_inline struct ledger_event* open_account(struct perf_output_handle* handle) {
  struct perf_buffer* ring = BPF_CORE_READ(handle, rb);
  int mappings = 0;
  bpf_core_read(&mappings, sizeof mappings, &ring->aux_mmap_count);
  return mappings == 0 ? 0 : account_of(BPF_CORE_READ(handle, event));
}

SEC("kprobe")
int BPF_KPROBE(commit, struct perf_output_handle* handle, unsigned long size) {
  struct ledger_event* account = open_account(handle);
  if (!account) return 0;
  __sync_fetch_and_add(&account->committed, size);
  struct perf_buffer* ring = BPF_CORE_READ(handle, rb);
  if (BPF_CORE_READ(ring, aux_overwrite)) return 0;
  const __u64 room = BPF_CORE_READ(ring, aux_nr_pages) * settings.page_size;
  const __u64 unread = BPF_CORE_READ(ring, aux_head) + size - tail_of(ring);
  if (unread > room && unread - room > account->overrun) account->overrun = unread - room;
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(skip, struct perf_output_handle* handle, unsigned long size) {
  if (size > BPF_CORE_READ(handle, size)) return 0; /* the call will fail */
  struct ledger_event* account = open_account(handle);
  if (account) __sync_fetch_and_add(&account->skipped, size);
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(unmap, struct vm_area_struct* area) {
  if (BPF_CORE_READ(area, vm_pgoff) == 0) return 0; /* the ring of records */
  struct perf_event* event = BPF_CORE_READ(area, vm_file, private_data);
  struct perf_buffer* ring = BPF_CORE_READ(event, rb);
  struct ledger_event* account = ring ? account_of(event) : 0;
  if (!account) return 0;
  account->head = BPF_CORE_READ(ring, aux_head);
  account->tail = tail_of(ring);
  account->overwrite = BPF_CORE_READ(ring, aux_overwrite);
  account->unmapped = 1;
  return 0;
}

/* A lab's board may have other users, whose paths are theirs to keep. */
SEC("kretprobe")
int BPF_KRETPROBE(built, __u64 path) {
  const __u64 first_error = -4095;
  struct task_struct* task = (struct task_struct*)bpf_get_current_task();
  if (path == 0 || path >= first_error) return 0;
  if (BPF_CORE_READ(task, tgid) != settings.agent &&
      BPF_CORE_READ(task, real_parent, tgid) != settings.agent) {
    return 0;
  }
  const struct ledger_path fresh = {0};
  count(bpf_map_update_elem(&paths, &path, &fresh, BPF_ANY) == 0 ? LEDGER_BUILT : LEDGER_MISSED);
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(enable, __u64 path) {
  const __u64 call = PT_REGS_SP(ctx);
  if (bpf_map_update_elem(&enabling, &call, &path, BPF_ANY) != 0) count(LEDGER_MISSED);
  return 0;
}

SEC("kretprobe")
int BPF_KRETPROBE(enabled, int error) {
  const __u64 call = PT_REGS_SP(ctx);
  const __u64* path = bpf_map_lookup_elem(&enabling, &call);
  struct ledger_path* state = path && error == 0 ? bpf_map_lookup_elem(&paths, path) : 0;
  bpf_map_delete_elem(&enabling, &call);
  if (!state) return 0;
  __sync_fetch_and_add(&state->enabled, 1);
  count(LEDGER_ENABLED);
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(disable, __u64 path) {
  struct ledger_path* state = bpf_map_lookup_elem(&paths, &path);
  if (state) __sync_fetch_and_add(&state->enabled, -1);
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(release, __u64 path) {
  const struct ledger_path* state = bpf_map_lookup_elem(&paths, &path);
  if (state && state->enabled > 0) count(LEDGER_RELEASED_ENABLED);
  bpf_map_delete_elem(&paths, &path);
  return 0;
}

SEC("kprobe")
int BPF_KPROBE(reach) {
  count(LEDGER_FIRST_FUNCTION + bpf_get_attach_cookie(ctx));
  return 0;
}

char LICENSE[] SEC("license") = "GPL";
