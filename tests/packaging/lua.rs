//! The Lua example: an interpreter's calls as scopes, whichever way they end.

use crate::support::{Shell, Trace, number};

fn shell() -> Option<Shell> {
    let lacks_lua = Shell::new().lacks("pkg-config --exists lua5.4");
    (!lacks_lua).then(|| Shell::with_example("profile_lua"))
}

fn profile(shell: &Shell, script: &str) -> Trace {
    shell.write("script.lua", script);
    shell.run("./profile_lua --enable-scope-stats script.lua");
    let trace = shell.trace();
    let misuse = trace.header["misuse"].as_object().unwrap();
    assert!(misuse.values().all(|count| count == 0), "{misuse:?}");
    trace
}

#[test]
fn the_sample_script_decodes_each_byte_in_one_call() {
    let Some(shell) = shell() else { return };
    shell.write("text", "abracadabra");
    let script = r#""$CHECKOUT/examples/lua/huffman.lua""#;
    let stdout = shell.run(&format!("./profile_lua --enable-scope-stats {script} text"));
    assert_eq!(stdout, "11 bytes in, 3 out\n");
    let trace = shell.trace();
    let decoded = trace.phase("end").filter(|r| r["name"] == "decode_byte");
    assert_eq!(decoded.count(), 11);
    assert_eq!(trace.phase("begin").count(), trace.phase("end").count());
}

#[test]
fn calls_carry_their_line_and_the_heap() {
    let Some(shell) = shell() else { return };
    let script =
        "\nlocal function grow() for _ = 1, 20 do s = s .. s end type(s) end\ns = 'x' grow()";
    let trace = profile(&shell, script);
    let outline = "+main chunk +grow +type -type -grow -main chunk";
    assert_eq!(trace.outline(), outline);
    let [_, begin, builtin, _, end, _] = &trace.records[..] else {
        panic!("{:?}", trace.records);
    };
    assert_eq!(begin["site"], "script.lua:2");
    assert_eq!(builtin["site"], "<root>:0");
    assert!(number(end, "lua_heap") > number(begin, "lua_heap") + 990_000);
}

#[test]
fn tail_calls_errors_and_yields_keep_scopes_paired() {
    let Some(shell) = shell() else { return };
    for (script, expected) in [
        (
            "local function b() end; local function a() return b() end; b(); a()",
            "+b -b +a -a +b -b",
        ),
        (
            "local function fail() error() end; pcall(function() fail() end)",
            "+pcall +function +fail +error !error !fail !function -pcall",
        ),
        (
            "local function late() end
             local step = coroutine.wrap(function() coroutine.yield(); late() end); step(); step()",
            "+wrap -wrap +step +function +yield !yield !function -step +step +late -late -step",
        ),
    ] {
        let outline = profile(&shell, script).outline();
        assert_eq!(outline, format!("+main chunk {expected} -main chunk"));
    }
}

#[test]
fn an_uncaught_error_is_fatal() {
    let Some(shell) = shell() else { return };
    shell.write("script.lua", "error('no luck')");
    let error = shell.fail("./profile_lua --enable-scope-stats script.lua", 1);
    assert!(error.contains("script.lua:1: no luck"), "{error}");
    let trace = shell.trace();
    assert_eq!(trace.header["fatal_reason"], "script.lua:1: no luck");
    assert_eq!(trace.outline(), "+main chunk +error");
}
