/* What scopestats.h gives with -DSCOPESTATS_DISABLE. Include that header, not this one.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Each call does what it does while profiling is off. scopestats_init leaves argv alone.
 */
#ifndef SCOPESTATS_STUBS_H
#define SCOPESTATS_STUBS_H

static inline int scopestats_init(int *argc, char **argv) { return (void)argc, (void)argv, 0; }
static inline int scopestats_init_config(const scopestats_config *config) {
    return (void)config, 0;
}
static inline scopestats_config *scopestats_config_new(void) {
    /* Not NULL, which would say that it failed. */
    static scopestats_config *self;
    void *address = &self;
#ifdef __cplusplus
    return static_cast<scopestats_config *>(address);
#else
    return address;
#endif
}
static inline int scopestats_config_set(scopestats_config *config, const char *key,
                                        const char *value) {
    return (void)config, (void)key, (void)value, 0;
}
static inline void scopestats_config_free(scopestats_config *config) { (void)config; }
static inline int scopestats_flush(void) { return 0; }
static inline int scopestats_stop(void) { return 0; }
static inline void scopestats_fatal(const char *reason) { (void)reason; }
static inline void scopestats_trigger(const char *reason) { (void)reason; }
static inline const char *scopestats_last_error(void) { return "built with SCOPESTATS_DISABLE"; }
static inline scopestats_error scopestats_last_error_code(void) { return SCOPESTATS_ERROR_STATE; }
static inline int scopestats_env_level_(void) { return 0; }
static inline const char *scopestats_version(void) { return "disabled"; }
static inline int scopestats_get_stats(scopestats_stats *stats) { return (void)stats, -1; }
static inline size_t scopestats_get_path(char *buffer, size_t size) {
    if (buffer && size > 0)
        buffer[0] = '\0';
    return 0;
}

static inline int scopestats_declare(const char *name, uint32_t kind, const char *unit) {
    return (void)name, (void)kind, (void)unit, 0;
}
static inline int scopestats_declare_in(const char *group, const char *name, uint32_t kind,
                                        const char *unit) {
    return (void)group, scopestats_declare(name, kind, unit);
}
static inline int scopestats_set_capacity(const char *name, uint32_t ring, uint64_t capacity) {
    return (void)name, (void)ring, (void)capacity, 0;
}
static inline int scopestats_set_rule(const char *name, const char *key, const char *value) {
    return (void)name, (void)key, (void)value, 0;
}
static inline int scopestats_set_sampler(const char *group, scopestats_sampler sampler,
                                         void *context) {
    return (void)group, (void)sampler, (void)context, 0;
}
static inline scopestats_site *scopestats_site_register(const char *group, const char *name,
                                                        const char *file, uint32_t line,
                                                        uint32_t level) {
    static scopestats_site site;
    return (void)group, (void)name, (void)file, (void)line, (void)level, &site;
}
static inline int scopestats_thread_attach(const char *name) { return (void)name, 0; }
static inline int scopestats_thread_name_(const char *name) { return (void)name, 0; }

static inline scopestats_token scopestats_begin(scopestats_site *site, uint32_t ring,
                                                const uint64_t *values, size_t count) {
    return (void)site, (void)ring, (void)values, (void)count, 0;
}
static inline void scopestats_end(scopestats_token token, const uint64_t *values, size_t count) {
    (void)token, (void)values, (void)count;
}
static inline void scopestats_task(scopestats_site *site, uint64_t task_id, const uint64_t *values,
                                   size_t count) {
    (void)site, (void)task_id, (void)values, (void)count;
}
static inline void scopestats_count(scopestats_site *site, uint64_t n) { (void)site, (void)n; }
static inline void scopestats_count_max(scopestats_site *site, uint64_t n) { (void)site, (void)n; }
static inline void scopestats_span_begin(scopestats_site *site, uint64_t id, uint64_t parent_id,
                                         uint64_t time_ns) {
    (void)site, (void)id, (void)parent_id, (void)time_ns;
}
static inline void scopestats_span_end(scopestats_site *site, uint64_t id, uint64_t time_ns) {
    (void)site, (void)id, (void)time_ns;
}
static inline void scopestats_alloc(scopestats_site *site, uint32_t ring, uint64_t id,
                                    uint64_t size) {
    (void)site, (void)ring, (void)id, (void)size;
}
static inline void scopestats_free(scopestats_site *site, uint32_t ring, uint64_t id) {
    (void)site, (void)ring, (void)id;
}
static inline void scopestats_resize(scopestats_site *site, uint32_t ring, uint64_t id,
                                     uint64_t new_id, uint64_t size) {
    (void)site, (void)ring, (void)id, (void)new_id, (void)size;
}
static inline void scopestats_failed(scopestats_site *site, uint32_t ring, uint64_t size) {
    (void)site, (void)ring, (void)size;
}
static inline void scopestats_tag(const char *text, size_t length) { (void)text, (void)length; }
static inline void scopestats_waited(scopestats_site *site, uint32_t ring, uint64_t size,
                                     uint64_t ns) {
    (void)site, (void)ring, (void)size, (void)ns;
}

static inline scopestats_summary *scopestats_summary_take(void) { return SCOPESTATS_NULL_; }
static inline int scopestats_summary_reset(void) { return 0; }
static inline void scopestats_summary_free(scopestats_summary *summary) { (void)summary; }
static inline int scopestats_summary_scope(const scopestats_summary *summary, const char *name,
                                           scopestats_timing *timing) {
    return (void)summary, (void)name, (void)timing, -1;
}
static inline int scopestats_summary_scope_at(const scopestats_summary *summary, size_t index,
                                              scopestats_timing *timing) {
    return (void)summary, (void)index, (void)timing, -1;
}
static inline int scopestats_summary_counter(const scopestats_summary *summary, const char *name,
                                             uint64_t *value) {
    return (void)summary, (void)name, (void)value, -1;
}
static inline int scopestats_summary_peak(const scopestats_summary *summary, const char *resource,
                                          uint32_t ring, uint64_t *value) {
    return (void)ring, scopestats_summary_counter(summary, resource, value);
}
static inline size_t scopestats_summary_text(const scopestats_summary *summary, const char *view,
                                             char *buffer, size_t size) {
    return (void)summary, (void)view, scopestats_get_path(buffer, size);
}
static inline size_t scopestats_summary_json(const scopestats_summary *summary, const char *view,
                                             char *buffer, size_t size) {
    return scopestats_summary_text(summary, view, buffer, size);
}

static inline scopestats_sweep *scopestats_sweep_new(void) { return SCOPESTATS_NULL_; }
static inline void scopestats_sweep_free(scopestats_sweep *sweep) { (void)sweep; }
static inline int scopestats_sweep_set(scopestats_sweep *sweep, const char *key,
                                       const char *value) {
    return (void)sweep, (void)key, (void)value, -1;
}
static inline int scopestats_sweep_set_values(scopestats_sweep *sweep, const char *const *names,
                                              size_t name_count, const double *values,
                                              size_t runs) {
    return (void)sweep, (void)names, (void)name_count, (void)values, (void)runs, -1;
}
static inline int scopestats_sweep_model(scopestats_sweep *sweep, const char *model,
                                         scopestats_sweep_callback callback, void *context) {
    return (void)sweep, (void)model, (void)callback, (void)context, -1;
}
static inline int scopestats_sweep_samples(scopestats_sweep *sweep, const uint32_t *frames,
                                           const uint64_t *values, size_t count,
                                           scopestats_sweep_callback callback, void *context) {
    return (void)sweep, (void)frames, (void)values, (void)count, (void)callback, (void)context, -1;
}
static inline int scopestats_sweep_capacity(scopestats_sweep *sweep, const char *run,
                                            scopestats_sweep_callback callback, void *context) {
    return (void)sweep, (void)run, (void)callback, (void)context, -1;
}
static inline void scopestats_sweep_cancel(scopestats_sweep *sweep) { (void)sweep; }
static inline size_t scopestats_sweep_json(const scopestats_sweep *sweep, char *buffer,
                                           size_t size) {
    return (void)sweep, scopestats_get_path(buffer, size);
}

#endif /* SCOPESTATS_STUBS_H */
