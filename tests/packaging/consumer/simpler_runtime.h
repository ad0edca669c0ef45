/* The calls that simpler's runtime makes. */
#include <stdbool.h>
#include <stdint.h>

void set_scope_stats_enabled(bool enable);
void set_platform_scope_stats_base(uint64_t base);
void set_platform_scope_stats_run_terminal(uint64_t address);
void scope_stats_aicpu_begin_run(void);
void scope_stats_aicpu_close_run(void);
bool is_scope_stats_enabled(void);
bool is_scope_stats_task_enabled(void);
void scope_stats_set_pending_site(const char *file, int line);
void scope_stats_begin(int, int32_t, int32_t, uint64_t, uint64_t, int32_t, int32_t, int32_t);
void scope_stats_end(int, int32_t, int32_t, uint64_t, uint64_t, int32_t, int32_t, int32_t);
void scope_stats_record_task(uint64_t, int, int32_t, int32_t, uint64_t, uint64_t, int32_t);
void scope_stats_note_heap_wrap(int side);
void scope_stats_set_ring_capacity(int ring, int32_t window, uint64_t heap, int32_t dep_pool);
void scope_stats_set_tensormap_capacity(int32_t capacity);
void scope_stats_aicpu_set_orch_thread_idx(int index);
void scope_stats_aicpu_flush_buffers(void);
void scope_stats_on_fatal(void);
