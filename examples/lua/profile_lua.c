/* Runs a Lua 5.4 script with each function call as a scope, and Lua's heap as a level.
 *
 *   profile_lua --enable-scope-stats [--summary] SCRIPT [ARGUMENT...]
 */
#include <scopestats.h>

#include <err.h>
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct frame {
    const lua_State *coroutine;
    const void *function;
    scopestats_token token;
};

/* The calls that are open. Its address is also the registry key of the table of sites. */
static struct {
    struct frame *frames;
    size_t depth, capacity;
} calls;

static uint64_t heap_bytes;

static void *counting_allocator(void *context, void *block, size_t old_size, size_t new_size) {
    (void)context;
    /* Without a block, Lua passes a type tag as the old size. */
    const size_t freed = block ? old_size : 0;
    void *moved = NULL;
    if (new_size == 0)
        free(block);
    else if ((moved = realloc(block, new_size)) == NULL)
        return NULL;
    heap_bytes = heap_bytes - freed + new_size;
    return moved;
}

static void sample_heap(void *context, scopestats_sample *sample) {
    (void)context;
    sample->values[0] = heap_bytes;
}

/* The site of the function on top of Lua's stack. Lua is slow to work out a name, so sites are
 * kept in a table whose weak keys are the functions. */
static scopestats_site *site_of(lua_State *lua, lua_Debug *call) {
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &calls);
    lua_pushvalue(lua, -2);
    lua_rawget(lua, -2);
    scopestats_site *site = lua_touserdata(lua, -1);
    if (!site) {
        lua_getinfo(lua, "nS", call);
        const char *name = call->name ? call->name : *call->what == 'm' ? "main chunk" : "function";
        const char *file = *call->source == '@' ? call->source + 1 : NULL;
        const uint32_t line = file ? (uint32_t)call->linedefined : 0;
        site = scopestats_site_register(NULL, name, file, line, SCOPESTATS_BASIC);
        lua_pushvalue(lua, -3);
        lua_pushlightuserdata(lua, site);
        lua_rawset(lua, -4);
    }
    lua_pop(lua, 2);
    return site;
}

static void enter(lua_State *lua, lua_Debug *call) {
    if (calls.depth == calls.capacity) {
        calls.capacity = calls.capacity * 2 + 64;
        calls.frames = realloc(calls.frames, calls.capacity * sizeof *calls.frames);
        if (!calls.frames)
            err(EXIT_FAILURE, "cannot grow the call stack");
    }
    const scopestats_token token = scopestats_begin(site_of(lua, call), 0, NULL, 0);
    calls.frames[calls.depth++] = (struct frame){lua, lua_topointer(lua, -1), token};
}

/* An error or a yield leaves calls without a return. Ending an outer scope closes theirs too,
 * marked as unwound. When a coroutine resumes, those calls return with no frame here. */
static void leave(const lua_State *lua, const void *function) {
    for (size_t depth = calls.depth; depth-- > 0;)
        if (calls.frames[depth].coroutine == lua && calls.frames[depth].function == function) {
            scopestats_end(calls.frames[depth].token, NULL, 0);
            calls.depth = depth;
            return;
        }
}

static void on_call_or_return(lua_State *lua, lua_Debug *call) {
    /* A tail call replaces its caller, which never returns. */
    if (call->event == LUA_HOOKTAILCALL && calls.depth > 0)
        leave(lua, calls.frames[calls.depth - 1].function);
    lua_getinfo(lua, "f", call);
    if (call->event == LUA_HOOKRET)
        leave(lua, lua_topointer(lua, -1));
    else
        enter(lua, call);
    lua_pop(lua, 1);
}

static void profile(lua_State *lua) {
    if (scopestats_declare("lua_heap", SCOPESTATS_LEVEL, "bytes") != 0 ||
        scopestats_set_sampler(NULL, sample_heap, NULL) != 0)
        warnx("%s", scopestats_last_error());

    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushliteral(lua, "k");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &calls);
    lua_sethook(lua, on_call_or_return, LUA_MASKCALL | LUA_MASKRET, 0);
}

/* As the `lua` command does, it gives the script its arguments both as `arg` and as `...`. */
static int run_script(lua_State *lua, int count, char **words) {
    lua_newtable(lua);
    for (int i = 0; i < count; i++) {
        lua_pushstring(lua, words[i]);
        lua_rawseti(lua, -2, i);
    }
    lua_setglobal(lua, "arg");

    const int status = luaL_loadfile(lua, words[0]);
    if (status != LUA_OK)
        return status;
    luaL_checkstack(lua, count, "too many arguments");
    for (int i = 1; i < count; i++)
        lua_pushstring(lua, words[i]);
    return lua_pcall(lua, count - 1, 0, 0);
}

/* Prints the tables of `scopestats summary`, which the library can work out by itself. */
static void print_summary(void) {
    scopestats_summary *summary = scopestats_summary_take();
    const size_t length = summary ? scopestats_summary_text(summary, NULL, NULL, 0) : 0;
    char *text = length ? malloc(length + 1) : NULL;
    if (text && scopestats_summary_text(summary, NULL, text, length + 1))
        fputs(text, stdout);
    else
        warnx("no summary: %s", length ? "out of memory" : scopestats_last_error());
    free(text);
    scopestats_summary_free(summary);
}

int main(int argc, char **argv) {
    if (scopestats_init(&argc, argv) != 0)
        warnx("running unprofiled: %s", scopestats_last_error());
    const int wants_summary = argc > 1 && strcmp(argv[1], "--summary") == 0;
    const int script = 1 + wants_summary;
    if (argc <= script)
        errx(2, "usage: profile_lua [--enable-scope-stats] [--summary] SCRIPT [ARGUMENT...]");

    lua_State *lua = lua_newstate(counting_allocator, NULL);
    if (!lua)
        errx(EXIT_FAILURE, "cannot start Lua");
    luaL_openlibs(lua);
    if (scopestats_enabled())
        profile(lua);

    const int status = run_script(lua, argc - script, argv + script);
    lua_sethook(lua, NULL, 0, 0);
    if (status != LUA_OK) {
        /* The calls that were open stay open in the trace, which so shows where it failed. */
        const char *message = lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "error";
        scopestats_fatal(message);
        warnx("%s", message);
    }
    lua_close(lua);
    free(calls.frames);

    if (scopestats_stop() != 0)
        warnx("%s", scopestats_last_error());
    if (wants_summary)
        print_summary();
    return status == LUA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
