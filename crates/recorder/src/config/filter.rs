//! Which scopes are recorded. Matching allocates nothing, since a hook does it on first use.

use std::ops::RangeInclusive;

use super::signatures;
use scopestats_model::values::{self, Parsed};

const SOURCE_EXTENSIONS: &str = "c cc cpp cxx c++ cppm ixx h hh hpp hxx h++ inc inl ipp tpp tcc \
                                 cu cuh hip m mm f f90 rs go zig lua py js";

/// Where a scope is, as the filter sees it.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub name: &'a [u8],
    pub file: &'a [u8],
    pub line: u32,
}

impl<'a> Location<'a> {
    /// Stands for no source location.
    pub const ROOT: Self = Self {
        name: b"",
        file: b"<root>",
        line: 0,
    };

    pub fn basename(&self) -> &'a [u8] {
        let mut parts = self.file.rsplit(|&byte| byte == b'/' || byte == b'\\');
        parts.next().unwrap_or(self.file)
    }
}

/// A list of the scopes to record, or to leave out.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// As the user wrote it, which is also its reading as a name.
    pub text: String,
    /// Its reading as lines, if it has one.
    pub lines: Option<RangeInclusive<u32>>,
    pub file: Option<String>,
    /// If it has commas, the entries that they would make of it. Its brackets may pair by chance.
    parts: Vec<Entry>,
}

impl Filter {
    pub fn parse(text: &str) -> Parsed<Self> {
        let parse =
            |entry| Entry::parse(entry).map_err(|why| format!("has {entry:?}, which {why}"));
        let entries = signatures::entries(text)
            .map(parse)
            .collect::<Parsed<_>>()?;
        Ok(Self { entries })
    }

    /// Whether the word after `--enable-scope-stats` can only be meant as a filter.
    pub fn is_unmistakable(word: &str) -> bool {
        values::entries(word).all(|entry| match entry.rsplit_once(':') {
            None => values::looks_like_range(entry),
            Some((file, lines)) => {
                is_source_file(file) && (lines.trim() == "*" || values::looks_like_range(lines))
            }
        })
    }

    pub fn matches(&self, location: Location) -> bool {
        self.entries.iter().any(|entry| entry.matches(location))
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn text(&self) -> Option<String> {
        let texts: Vec<_> = self.entries.iter().map(|entry| &*entry.text).collect();
        (!texts.is_empty()).then(|| texts.join(","))
    }
}

impl Entry {
    fn parse(text: &str) -> Parsed<Self> {
        if text.contains(',') {
            return Ok(Self::with_commas(text));
        }
        let (file, lines) = match text.rsplit_once(':') {
            Some((file, lines)) => (Some(file.trim()), lines.trim()),
            None => (None, text),
        };
        let lines = match values::range(lines) {
            Ok(range) => Some(range),
            Err(_) if file.is_some() && lines == "*" => Some(0..=u32::MAX),
            Err(why) => {
                let meant_as_lines = match file {
                    Some(file) => is_source_file(file),
                    None => lines
                        .chars()
                        .all(|c| c.is_ascii_digit() || "- ".contains(c)),
                };
                if meant_as_lines {
                    return Err(why);
                }
                None
            }
        };
        Ok(Self {
            text: text.into(),
            file: file.map(|file| file.trim_start_matches("./").into()),
            lines,
            parts: Vec::new(),
        })
    }

    fn with_commas(text: &str) -> Self {
        let name = |text: &str| Self {
            text: text.into(),
            lines: None,
            file: None,
            parts: Vec::new(),
        };
        // The parameter `char *)` is not meant as a wildcard, nor the argument `3` as a line.
        let parts = match signatures::is_signature(text) {
            true => values::entries(text)
                .filter(|part| !part.contains('*'))
                .map(name)
                .collect(),
            false => values::entries(text)
                .map(|part| Self::parse(part).unwrap_or_else(|_| name(part)))
                .collect(),
        };
        Self {
            parts,
            ..name(text)
        }
    }

    pub fn matches(&self, location: Location) -> bool {
        let on_line = |lines: &RangeInclusive<u32>| lines.contains(&location.line);
        self.lines.as_ref().is_some_and(on_line) && self.matches_file(location)
            || wildcard_matches(self.text.as_bytes(), location.name)
            || self.parts.iter().any(|part| part.matches(location))
    }

    /// The entry's file is the location's path, or its last parts.
    pub fn matches_file(&self, location: Location) -> bool {
        self.file.as_ref().is_none_or(|file| {
            let folders = location.file.strip_suffix(file.as_bytes());
            folders.is_some_and(|folders| matches!(folders.last(), None | Some(b'/' | b'\\')))
        })
    }
}

fn is_source_file(file: &str) -> bool {
    file.trim().rsplit_once('.').is_some_and(|(_, extension)| {
        let mut known = SOURCE_EXTENSIONS.split_whitespace();
        known.any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// `*` stands for any run of bytes.
fn wildcard_matches(pattern: &[u8], name: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let Some(rest) = pieces.next().and_then(|first| name.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    let after_middle = pieces.try_fold(rest, |rest, piece| {
        memchr::memmem::find(rest, piece).map(|at| &rest[at + piece.len()..])
    });
    after_middle.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    fn admits(filter: &str, name: &str, file: &str, line: u32) -> bool {
        let (name, file) = (name.as_bytes(), file.as_bytes());
        let filter = Filter::parse(filter).unwrap();
        Settings::default().admits(&filter, Location { name, file, line })
    }

    #[test]
    fn each_form_matches_what_it_names() {
        let matching = [
            "",
            " , ",
            "12",
            " 7 , ,12",
            "10-40",
            "12-12",
            "app.c:12",
            "app.c : 10 - 40",
            "app.c:*",
            "src/app.c:12",
            "./app.c:12",
            "node:add",
            "node:*",
            "*",
            "*add",
            "n*:*d",
        ];
        for filter in matching {
            assert!(admits(filter, "node:add", "/x/src/app.c", 12), "{filter}");
        }
        let others = [
            "13",
            "13-40",
            "pp.c:12",
            "app.c:13",
            "lib/app.c:12",
            "other.c:*",
            "node",
            "node:a",
            "*ad",
            "node:add*d",
        ];
        for filter in others {
            assert!(!admits(filter, "node:add", "/x/src/app.c", 12), "{filter}");
        }
    }

    #[test]
    fn an_entry_that_reads_both_ways_matches_both() {
        assert!(admits("layer:3", "layer:3", "a.c", 9));
        assert!(admits("layer:3", "other", "layer", 3));
        assert!(admits("12", "12", "a.c", 9));
    }

    #[test]
    fn a_signature_names_its_function_alone() {
        let signatures = [
            "int add(int, int)",
            "void ns::put(int, char *)",
            "int get(int, int*)",
            "std::pair<int, int> Grid<T, N>::at(T) const [with T = float; int N = 3]",
            "void fill(std::array<int, 12>, Range<-1, 12, -3>)",
            "bool operator<(const A&, const A&)",
            "auto Map<int, int>::operator()(int, int)->int [K = int, V = int]",
            "void run(F, int) [F = (lambda at app.c:12:9)]",
            "void List<T>::operator,(int) [with T = int]",
            "void skip(int, int) [C = '(', N = -1]",
            "void log(Args ...) [with Args = {int, ns::c}]",
        ];
        let others = ["int main()", "char *next(int)", "int add(int, long)", "x"];
        for signature in signatures {
            let filter = format!("7,{signature} ,step");
            assert_eq!(
                Filter::parse(&filter).unwrap().entries().len(),
                3,
                "{filter}"
            );
            for name in signatures.iter().chain(&others) {
                assert_eq!(
                    admits(&filter, name, "app.c", 12),
                    *name == signature,
                    "{filter} {name}"
                );
            }
        }
        assert!(admits("*Map<int, int>::*", signatures[6], "app.c", 12));
        assert!(admits("f(a,b)", "f(a,b)", "app.c", 12));
    }

    #[test]
    fn brackets_that_pair_by_chance_still_name_each_scope() {
        for (filter, names) in [
            ("operator<, operator>", ["operator<", "operator>"]),
            ("a<*, *>b", ["a<1", "2>b"]),
            ("parse(*,*fast)", ["parse(json)", "emit(fast)"]),
            (":-(, :-)", [":-(", ":-)"]),
            ("f(int), g(*", ["f(int)", "g(char)"]),
            (
                "bool operator<(A, B), bool operator>(*)",
                ["bool operator<(A, B)", "bool operator>(A)"],
            ),
        ] {
            for name in names {
                assert!(admits(filter, name, "app.c", 12), "{filter} {name}");
            }
        }
        assert!(admits("a[,app.c:12,]", "other", "app.c", 12));
    }

    #[test]
    fn broken_lines_are_errors_that_quote_the_entry() {
        for entry in [
            "40-10",
            "12-",
            "-5",
            "1-2-3",
            "12 40",
            "a.c:",
            "a.c:x",
            "99999999999",
        ] {
            let error = Filter::parse(&format!("7,{entry}")).unwrap_err();
            assert!(error.contains(&format!("{entry:?}")), "{error}");
        }
    }

    #[test]
    fn only_lines_are_taken_from_the_next_word() {
        for word in ["", "12,40", "10-40", "a.c:12,b.CPP:*", "40-10"] {
            assert!(Filter::is_unmistakable(word), "{word}");
        }
        for word in [
            "input.txt",
            "localhost:8080",
            "node:*",
            "12,step",
            "-5",
            "--",
            "2026-01-02",
        ] {
            assert!(!Filter::is_unmistakable(word), "{word}");
        }
    }

    #[test]
    fn a_long_filter_is_kept_whole() {
        let filter: Vec<_> = (1..=5000).map(|line| (line * 2).to_string()).collect();
        assert!(admits(&filter.join(","), "", "a.c", 10_000));
        assert!(!admits(&filter.join(","), "", "a.c", 9_999));
    }
}
