//! Shorter forms of long names, for bars that have no room for them.
//!
//! C++ names often differ only in the middle or at the end, so a form keeps the words at which its
//! name parts from the others.

use scopestats_model::SortRows;
use std::collections::BTreeMap;
use std::ops::Range;

/// A name of up to this many bytes is only ever cut at its end.
const SHORT: usize = 7;
/// The most characters that a word has on each side of the place where names part.
const REACH: usize = 10;
/// Fewer bytes than this are not worth an ellipsis.
const LEAST_GAP: usize = 4;

/// Each name's forms, best first. Where none fits, the last is to be cut at its end.
#[derive(Default)]
pub struct Abbreviations<'a>(pub BTreeMap<&'a str, Vec<String>>);

impl<'a> Abbreviations<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut names = Vec::from_iter(names.into_iter().filter(|it| it.len() > SHORT));
        names.sort_unstable();
        names.dedup();
        let earlier = partings(names.iter().copied());
        let later = partings(names.iter().copied().rev()).into_iter().rev();
        let places = (earlier.into_iter().zip(later)).map(|(one, other)| [one, other].concat());
        let all =
            (names.into_iter().zip(places)).map(|(name, places)| (name, forms(name, &places)));
        Self(all.filter(|(_, forms)| !forms.is_empty()).collect())
    }

    pub fn of(&self, name: &str) -> &[String] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}

/// For each of the sorted `names`, the offsets at which those before it part from it.
fn partings<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Vec<usize>> {
    let (mut places, mut previous) = (Vec::new(), None);
    let next = |name: &'a str| {
        if let Some(previous) = previous.replace(name) {
            let same = name
                .chars()
                .zip(previous.chars())
                .take_while(|(a, b)| a == b);
            let shared = same.map(|(it, _)| it.len_utf8()).sum();
            places.truncate(places.partition_point(|&it| it < shared));
            places.push(shared);
        }
        places.clone()
    };
    names.map(next).collect()
}

fn forms(name: &str, partings: &[usize]) -> Vec<String> {
    let mut kept = Vec::from_iter(partings.iter().map(|&it| word_at(name, it)));
    let last = kept.iter().map(|it| it.start).max();
    let tail = last.filter(|&it| it >= LEAST_GAP);
    let Some(main) = function_in(name).or(tail.map(|_| word_at(name, 0))) else {
        return Vec::new();
    };
    kept.push(main);
    kept.push(name.len()..name.len());
    kept.sort_rows_by_key(|it| it.start);

    let (mut short, mut done) = (String::new(), 0);
    for word in kept {
        if word.start >= done + LEAST_GAP {
            short.push('…');
            done = word.start;
        }
        short += &name[done..word.end.max(done)];
        done = done.max(word.end);
    }
    let tail = tail.map(|it| format!("…{}", &name[it..]));
    (short != name)
        .then_some(short)
        .into_iter()
        .chain(tail)
        .collect()
}

/// The word around an offset. A capital starts one, and anything but a letter or a digit ends it.
fn word_at(name: &str, at: usize) -> Range<usize> {
    let goes_on = |it: &char| it.is_alphanumeric() && !it.is_uppercase();
    let length = |characters: &mut dyn Iterator<Item = char>| -> usize {
        characters
            .take(REACH)
            .take_while(goes_on)
            .map(char::len_utf8)
            .sum()
    };
    let mut start = at - length(&mut name[..at].chars().rev());
    if name[start..].starts_with(char::is_lowercase) {
        let capital = name[..start]
            .chars()
            .next_back()
            .filter(|it| it.is_uppercase());
        start -= capital.map_or(0, char::len_utf8);
    }
    let mut rest = name[at..].chars();
    start..at + rest.next().map_or(0, char::len_utf8) + length(&mut rest)
}

/// The function's own name in a C++ signature: the last outside brackets, before its parameters.
fn function_in(name: &str) -> Option<Range<usize>> {
    let (mut depth, mut found) = (0usize, None::<Range<usize>>);
    for (at, character) in name.char_indices() {
        match character {
            '(' if depth == 0 && found.is_some() && !name[..at].ends_with([':', ' ']) => break,
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && (character.is_alphanumeric() || character == '_') => {
                let start = found.filter(|it| it.end == at).map_or(at, |it| it.start);
                found = Some(start..at + character.len_utf8());
            }
            _ => {}
        }
    }
    found.filter(|_| name.contains("::") || name.contains('<'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn forms_keep_the_function_and_what_tells_names_apart() {
        let expected: [(_, &[_]); 9] = [
            (
                "void blas::Gemm<float, 128, RowMajor>::run(Args const&)",
                &["void…128, Row…run…", "…RowMajor>::run(Args const&)"],
            ),
            (
                "void blas::Gemm<float, 128, ColMajor>::run(Args const&)",
                &["void…128, Col…run…", "…ColMajor>::run(Args const&)"],
            ),
            (
                "void blas::Gemm<float, 192, RowMajor>::run(Args const&)",
                &["void…192…run…", "…192, RowMajor>::run(Args const&)"],
            ),
            (
                "fused_attention_kernel_fp16_causal",
                &["fused…fp16…", "…fp16_causal"],
            ),
            (
                "fused_attention_kernel_fp32_causal",
                &["fused…fp32…", "…fp32_causal"],
            ),
            ("nothing_is_like_this_name", &[]),
            ("node:conv", &["…conv"]),
            ("node:relu", &["…relu"]),
            ("step", &[]),
        ];
        let found = Abbreviations::new(expected.map(|it| it.0));
        for (name, forms) in expected {
            assert_eq!(found.of(name), forms);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn two_names_that_differ_in_one_place_have_different_forms(
            head in "[abAé中1_:<>(), ]{13,40}",
            tail in "[abAé中1_:<>(), ]{0,40}",
        ) {
            let names = ["x", "y"].map(|it| format!("{head}{it}{tail}"));
            let found = Abbreviations::new(names.iter().map(String::as_str));
            for (name, letter) in names.iter().zip(['x', 'y']) {
                prop_assert!(found.of(name).iter().all(|form| form.contains(letter)));
            }
        }
    }
}
