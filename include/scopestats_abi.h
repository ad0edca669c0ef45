#ifndef SCOPESTATS_ABI_H
#define SCOPESTATS_ABI_H
#include <stddef.h>
#include <stdint.h>
#define SCOPESTATS_RING 1
#define SCOPESTATS_LEVEL 2
#define SCOPESTATS_BASIC 1
#define SCOPESTATS_ADVANCED 2
#define SCOPESTATS_ABSENT UINT64_MAX
#define SCOPESTATS_NOW UINT64_MAX
#define SCOPESTATS_STATE_ON 1
#define SCOPESTATS_STATE_TASKS 2
typedef struct scopestats_config scopestats_config;
typedef struct scopestats_site { uint32_t size; uint32_t line; const char *name; const char *file; const char *group; uint32_t level; uint64_t cache[3]; } scopestats_site;
typedef struct scopestats_sample { uint32_t size; uint32_t depth; uint32_t ring; uint32_t count; uint64_t *values; } scopestats_sample;
typedef struct scopestats_stats { uint32_t size; uint32_t threads; uint64_t total; uint64_t dropped; uint64_t waited_ns; uint64_t file_bytes; uint64_t ring_bytes; } scopestats_stats;
typedef void (*scopestats_sampler)(void *context, scopestats_sample *sample);
typedef uint64_t scopestats_token;
#ifdef __cplusplus
extern "C" {
#endif
extern uint32_t scopestats_state;
SCOPESTATS_API int scopestats_init(int *argc, char **argv);
SCOPESTATS_API int scopestats_init_config(const scopestats_config *config);
SCOPESTATS_API scopestats_config *scopestats_config_new(void);
SCOPESTATS_API int scopestats_config_set(scopestats_config *config, const char *key, const char *value);
SCOPESTATS_API void scopestats_config_free(scopestats_config *config);
SCOPESTATS_API int scopestats_flush(void);
SCOPESTATS_API int scopestats_stop(void);
SCOPESTATS_API void scopestats_fatal(const char *reason);
SCOPESTATS_API const char *scopestats_last_error(void);
SCOPESTATS_API const char *scopestats_version(void);
SCOPESTATS_API int scopestats_get_stats(scopestats_stats *stats);
SCOPESTATS_API size_t scopestats_get_path(char *buffer, size_t size);
SCOPESTATS_API int scopestats_declare(const char *name, uint32_t kind, const char *unit);
SCOPESTATS_API int scopestats_declare_in(const char *group, const char *name, uint32_t kind, const char *unit);
SCOPESTATS_API int scopestats_set_capacity(const char *name, uint32_t ring, uint64_t capacity);
SCOPESTATS_API int scopestats_set_sampler(const char *group, scopestats_sampler sampler, void *context);
SCOPESTATS_API scopestats_site *scopestats_site_register(const char *group, const char *name, const char *file, uint32_t line, uint32_t level);
SCOPESTATS_API int scopestats_thread_attach(const char *name);
SCOPESTATS_API scopestats_token scopestats_begin(scopestats_site *site, uint32_t ring, const uint64_t *values, size_t count);
SCOPESTATS_API void scopestats_end(scopestats_token token, const uint64_t *values, size_t count);
SCOPESTATS_API void scopestats_task(scopestats_site *site, uint64_t task_id, const uint64_t *values, size_t count);
SCOPESTATS_API void scopestats_count(scopestats_site *site, uint64_t n);
SCOPESTATS_API void scopestats_count_max(scopestats_site *site, uint64_t n);
SCOPESTATS_API void scopestats_span_begin(scopestats_site *site, uint64_t id, uint64_t parent_id, uint64_t time_ns);
SCOPESTATS_API void scopestats_span_end(scopestats_site *site, uint64_t id, uint64_t time_ns);
#ifdef __cplusplus
}
#endif
#endif
