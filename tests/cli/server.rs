//! The server's rules, through the requests that a browser makes and some that it doesn't.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Folder, PROGRAM, TRACE, assert_has};

const MODEL: &str = "dt = 1\ntime = 20\nsample = 'all'\nparameters.x = 1\nplaces.a = 0
    metrics.a = 'a'\ntransitions = [{ outputs = { a = 1 }, rate = 'x / 100' }]";
const PATIENCE: Duration = Duration::from_secs(60);

struct Server {
    child: Child,
    address: String,
    /// As it stands in the query.
    token: String,
    folder: Folder,
}

struct Answer {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Server {
    fn of_model(flags: &str) -> Self {
        let folder = Folder::with(&[("model.toml", MODEL)]);
        let mut command = Command::new(PROGRAM);
        command.arg("serve").arg(folder.path("model.toml"));
        command.args(flags.split(' ')).stdout(Stdio::piped());
        let (mut child, mut url) = (command.spawn().unwrap(), String::new());
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        stdout.read_line(&mut url).unwrap();
        let rest = url.trim_end().strip_prefix("http://").unwrap();
        let (address, token) = rest.split_once("/?").unwrap();
        Self {
            child,
            address: address.to_owned(),
            token: token.to_owned(),
            folder,
        }
    }

    /// `TOKEN` in `start` stands for it. HTTP/1.0 makes the server close, and send no chunks.
    fn open(&self, start: &str, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let start = start.replace("TOKEN", &self.token);
        // The server may refuse a request before it has read all of it.
        _ = stream.write_all(format!("{start} HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes());
        stream
    }

    fn ask(&self, start: &str, headers: &str) -> Answer {
        let mut bytes = Vec::new();
        // It then resets the connection, after its answer.
        _ = self.open(start, headers).read_to_end(&mut bytes);
        let end = memchr::memmem::find(&bytes, b"\r\n\r\n").unwrap();
        let head = String::from_utf8(bytes[..end].to_vec()).unwrap();
        Answer {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head,
            body: bytes.split_off(end + 4),
        }
    }

    fn get(&self, target: &str) -> Answer {
        self.ask(&format!("GET {target}"), "Host: localhost")
    }

    fn messages(&self, target: &str) -> Vec<Value> {
        let (body, mut messages) = (self.get(target).body, Vec::new());
        let mut rest = &body[..];
        while let [0, a, b, c, d, after @ ..] = rest {
            let message;
            (message, rest) = after.split_at(u32::from_le_bytes([*a, *b, *c, *d]) as usize);
            messages.push(serde_json::from_slice(message).unwrap());
        }
        assert_eq!(String::from_utf8_lossy(rest), "");
        messages
    }

    /// Whether any of its threads is running or ready to.
    fn is_busy(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let mut states =
            threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("stat")).ok());
        states.any(|it| it.contains(") R "))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let server = Server::of_model("--range x=1..2");
    assert!(server.address.starts_with("127.0.0.1:"));
    assert_eq!(server.token.len(), "token=".len() + 32);
    assert_ne!(server.token, Server::of_model("--runs 1").token);

    let own = "Host: localhost";
    let with = |header: &str| format!("{own}\r\n{header}");
    let cases = [
        ("GET /?TOKEN", format!("Host: {}", server.address), 200),
        // Through a tunnel, whose own end has another port.
        ("GET /?TOKEN", "Host: [::1]:9".into(), 200),
        (
            "GET /model?TOKEN",
            "Host: localhost:9\r\nOrigin: http://localhost:9".into(),
            200,
        ),
        ("GET /", own.into(), 403),
        ("GET /model?token=", own.into(), 403),
        ("GET /model?TOKEN0", own.into(), 403),
        ("GET /nothing", own.into(), 403),
        ("GET /?TOKEN", "Accept: */*".into(), 403),
        ("GET /?TOKEN", "Host: localhost.example".into(), 403),
        ("GET /?TOKEN", "Host: example@localhost".into(), 403),
        ("GET /?TOKEN", with("Host: example"), 403),
        ("GET /?TOKEN", with("Origin: http://localhost:9"), 403),
        ("GET /?TOKEN", with("Origin: null"), 403),
        ("GET /model.toml?TOKEN", own.into(), 404),
        ("GET /model/../model?TOKEN", own.into(), 404),
        ("POST /?TOKEN", own.into(), 405),
        ("GET /?TOKEN", with("Content-Length: 1000000000"), 413),
        (
            "GET /?TOKEN",
            with(&format!("Cookie: {}", "a".repeat(140_000))),
            431,
        ),
    ];
    for (start, headers, status) in cases {
        let answer = server.ask(start, &headers);
        assert_eq!(answer.status, status, "{start} {headers:.60}");
    }
    let head = server.get("/?TOKEN").head;
    for rule in [
        "no-store",
        "no-referrer",
        "nosniff",
        "frame-ancestors 'none'",
    ] {
        assert_has(&head, rule);
    }
}

#[test]
fn a_request_gets_no_more_than_the_command_line_allows() {
    let server = Server::of_model("--range x=1..2 --runs 30");
    for (query, problem) in [
        (
            "histograms?set=x=3",
            r#"give "x" a point or a range from 1 to 2"#,
        ),
        ("histograms?range=x=0..2", "from 1 to 2"),
        ("histograms?set=y=1", "from 1 to 2"),
        ("histograms?set=x=nan", "give a parameter and a number"),
        ("histograms?set=x=1&set=x=2", "give each slider one"),
        ("histograms?set=x=1&progress=-1", "progress: "),
        ("surface?range=x=1..2&metric=a", "two ranges, not 1"),
        ("surface?range=x=1..2", "needs a metric"),
        ("page?set=x=3", "from 1 to 2"),
    ] {
        let answer = server.get(&format!("/{query}&TOKEN"));
        assert_eq!(answer.status, 400, "{query}");
        assert_has(&String::from_utf8_lossy(&answer.body), problem);
    }
    let messages = server.messages("/histograms?set=x=1&runs=1000&TOKEN");
    assert!(messages.iter().all(|it| it["goal"] == 30));
}

#[test]
fn a_selection_goes_on_from_where_it_was_left() {
    let server = Server::of_model("--range x=1..2 --runs 4e9 --threads 1 --backend cpu");
    let turn = |x: u32, shown: u64| -> Vec<u64> {
        let messages = server.messages(&format!("/histograms?set=x={x}&progress={shown}&TOKEN"));
        let runs = messages.iter().map(|it| it["progress"].as_u64().unwrap());
        runs.filter(|&it| it > shown).collect()
    };
    let first = turn(1, 0);
    assert!(first.is_sorted() && first[0] == 8, "{first:?}");
    let further = *turn(1, *first.last().unwrap()).last().unwrap();
    assert_eq!(turn(2, 0)[0], 8);
    assert_eq!(turn(1, 0)[0], further);
}

#[test]
fn a_saved_page_has_the_runs_that_were_shown_even_if_the_cache_has_not() {
    let server = Server::of_model("--range x=1..2 --runs 30 --backend cpu");
    let (folder, model) = (&server.folder, server.folder.path("model.toml"));
    for (shown, runs) in [(8, 8), (25, 25), (u64::MAX, 30)] {
        let saved = server.get(&format!("/page?set=x=1.5&progress={shown}&TOKEN"));
        let flags = format!("--set x=1.5 --runs {runs} --backend cpu -o {runs}.html");
        folder
            .scopestats(&format!("sweep {} {flags}", model.display()))
            .text();
        let written = fs::read(folder.path(&format!("{runs}.html"))).unwrap();
        assert!(saved.body[5..] == written, "{shown}");
    }
}

#[test]
fn a_long_batch_is_shown_as_far_as_it_has_got() {
    let server = Server::of_model("--time 1e6 --backend cpu");
    let mut answer = BufReader::new(server.open("GET /histograms?TOKEN", "Host: localhost"));
    let head = answer
        .by_ref()
        .lines()
        .take_while(|it| !it.as_ref().unwrap().is_empty());
    assert!(head.count() > 1);
    answer.read_exact(&mut [0; 5]).unwrap();
    let mut messages = serde_json::Deserializer::from_reader(answer).into_iter::<Value>();
    let first = messages.next().unwrap().unwrap();
    let chart = &first["figure"]["charts"][0];
    assert_has(chart["distribution"]["title"].as_str().unwrap(), "So far");
    assert_eq!(chart["heatmap"]["x"]["to"], 1e6 + 0.5);
    assert!(first["command"].is_null());
}

#[test]
fn work_stops_when_its_client_goes_and_at_ctrl_c() {
    let mut server = Server::of_model("--range x=1..2 --runs 4e9 --threads 1 --backend cpu");
    // A turn lasts until it has passed what the page shows, which here would take minutes.
    let endless = "GET /histograms?set=x=1&progress=3999999999&TOKEN";
    let until_steadily = |is_busy: bool| {
        let (start, mut streak) = (Instant::now(), 0);
        while streak < 10 {
            assert!(start.elapsed() < PATIENCE, "never is_busy = {is_busy}");
            sleep(Duration::from_millis(10));
            streak = if server.is_busy() == is_busy {
                streak + 1
            } else {
                0
            };
        }
    };
    let stream = server.open(endless, "Host: localhost");
    until_steadily(true);
    assert_eq!(server.get("/model?TOKEN").status, 200);
    drop(stream);
    until_steadily(false);

    let _stream = server.open(endless, "Host: localhost");
    until_steadily(true);
    let interrupt = format!("kill -INT {}", server.child.id());
    server.folder.shell(&interrupt).text();
    assert_eq!(server.child.wait().unwrap().code(), Some(130));
}

#[test]
fn what_cannot_be_served_is_refused_at_the_start() {
    let folder = Folder::with(&[
        ("model.toml", MODEL),
        ("model", MODEL),
        ("broken.toml", "dt = "),
        ("broken.json", r#"{"places": ["#),
        ("run.jsonl", TRACE),
    ]);
    let taken = Server::of_model("--runs 1");
    let port = taken.address.rsplit_once(':').unwrap().1;
    for (arguments, code, problem) in [
        ("missing.toml", 1, "missing.toml: No such file"),
        ("broken.toml", 1, "broken.toml: line 1"),
        ("broken.json", 1, "broken.json: line 1"),
        ("model.toml --range y=1..2", 1, r#"unknown parameter "y""#),
        (
            "model.toml --range x=1..2 --surface a",
            1,
            "two ranges, not 1",
        ),
        ("model.toml --surface b", 1, r#"unknown metric "b""#),
        ("model --from 1s", 2, "--from is for a run"),
        ("run.jsonl --runs 5", 2, "--runs is for one model"),
        (
            &format!("model.toml --port {port}"),
            1,
            "cannot listen on port",
        ),
    ] {
        let outcome = folder.scopestats(&format!("serve {arguments}"));
        assert_eq!(outcome.stdout, "");
        outcome.fails(code, problem);
    }
}
