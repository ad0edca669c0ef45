//! Cuts TypeScript into words, numbers, strings and signs.

use std::rc::Rc;

use super::Problem;
use crate::read::MAX_NAME_BYTES;

/// A sign comes before any that it starts with. Some are here only to be refused by name.
const SIGNS: [&str; 45] = [
    "===", "!==", "...", "**=", "=>", "==", "!=", "<=", ">=", "&&", "||", "**", "??", "?.", "++",
    "--", "+=", "-=", "*=", "/=", "<<", "+", "-", "*", "/", "%", "<", ">", "!", "?", ":", "=", ".",
    ",", ";", "(", ")", "[", "]", "{", "}", "&", "|", "^", "~",
];

#[derive(Clone, PartialEq)]
pub enum Kind {
    Word,
    Sign,
    Number(f64),
    Text(Rc<str>),
    End,
}

pub struct Lexeme<'a> {
    pub kind: Kind,
    pub written: &'a str,
    pub line: usize,
    /// For an opening bracket, the index after the one that closes it.
    pub after_group: Option<usize>,
}

/// The last lexeme is an `End`.
pub fn split(code: &str) -> Result<Vec<Lexeme<'_>>, Problem> {
    let (mut lexemes, mut brackets) = (Vec::<Lexeme>::new(), Vec::new());
    let (mut rest, mut line) = (code, 1);
    loop {
        let (kind, length) = next(rest).map_err(|message| Problem { line, message })?;
        let written;
        (written, rest) = rest.split_at(length);
        if let Some(kind) = kind {
            // Each use of one is hashed, and counts as one step of the compiler.
            if length > MAX_NAME_BYTES {
                let message =
                    format!("a name or a string is past the limit of {MAX_NAME_BYTES} bytes");
                return Err(Problem { line, message });
            }
            match written {
                "(" | "[" | "{" => brackets.push(lexemes.len()),
                ")" | "]" | "}" => {
                    if let Some(opening) = brackets.pop() {
                        lexemes[opening].after_group = Some(lexemes.len() + 1);
                    }
                }
                _ => {}
            }
            lexemes.push(Lexeme {
                kind,
                written,
                line,
                after_group: None,
            });
            if written.is_empty() {
                return Ok(lexemes);
            }
        }
        line += written.matches('\n').count();
    }
}

/// What `text` starts with, and its length. A space or a comment has no kind.
fn next(text: &str) -> Result<(Option<Kind>, usize), String> {
    let until = |ends: &dyn Fn(char) -> bool| text.find(ends).unwrap_or(text.len());
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_' || it == '$';
    let starts_number = |text: &str| {
        (text.strip_prefix('.').unwrap_or(text)).starts_with(|it: char| it.is_ascii_digit())
    };
    let Some(first) = text.chars().next() else {
        return Ok((Some(Kind::End), 0));
    };
    let (kind, length) = match first {
        _ if first.is_whitespace() || first == '\u{feff}' => return Ok((None, first.len_utf8())),
        _ if text.starts_with("//") => return Ok((None, until(&|it| it == '\n' || it == '\r'))),
        _ if text.starts_with("/*") => {
            let inside = text[2..].find("*/").ok_or("a comment is never closed")?;
            return Ok((None, inside + 4));
        }
        '"' | '\'' | '`' => string(text, first)?,
        _ if starts_number(text) => number(text)?,
        _ if is_in_word(first) => (Kind::Word, until(&|it| !is_in_word(it))),
        // As in `a ?.5 : 1`.
        '?' if starts_number(&text[1..]) => (Kind::Sign, 1),
        _ => match SIGNS.iter().find(|sign| text.starts_with(**sign)) {
            Some(sign) => (Kind::Sign, sign.len()),
            None => return Err(format!("the character {first:?} is not supported")),
        },
    };
    Ok((Some(kind), length))
}

fn number(text: &str) -> Result<(Kind, usize), String> {
    let base = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => 10,
    };
    let mut previous = ' ';
    let ends = |next: char| {
        let is_exponent = matches!(std::mem::replace(&mut previous, next), 'e' | 'E') && base == 10;
        !(next.is_alphanumeric() || "._".contains(next) || is_exponent && "+-".contains(next))
    };
    let written = &text[..text.find(ends).unwrap_or(text.len())];
    let digits = written.replace('_', "");
    let value = match base {
        10 => digits.parse().ok(),
        _ => (u64::from_str_radix(&digits[2..], base).ok()).map(|it| it as f64),
    };
    let value = value.ok_or_else(|| format!("{written:?} is not a number"))?;
    Ok((Kind::Number(value), written.len()))
}

fn string(text: &str, quote: char) -> Result<(Kind, usize), String> {
    // JavaScript's escapes count in UTF-16.
    let (mut units, mut rest) = (Vec::new(), text[1..].chars());
    loop {
        let character = match rest.next() {
            Some(it) if it == quote => break,
            Some('$') if quote == '`' && rest.as_str().starts_with('{') => {
                return Err("`${...}` in a string is not supported".to_owned());
            }
            Some('\\') => match rest.next() {
                Some(letter @ ('u' | 'x')) => {
                    let (code, after) = character_code(letter, rest.as_str())
                        .ok_or_else(|| format!("a string has a wrong \\{letter} escape"))?;
                    rest = after.chars();
                    let Some(character) = char::from_u32(code) else {
                        units.push(code as u16);
                        continue;
                    };
                    character
                }
                Some('\n') | None => continue,
                Some(letter) => ("bfnrtv0".chars().zip("\x08\x0c\n\r\t\x0b\0".chars()))
                    .find_map(|(known, meaning)| (known == letter).then_some(meaning))
                    .unwrap_or(letter),
            },
            Some(it) if it != '\n' || quote == '`' => it,
            _ => return Err("a string is never closed".to_owned()),
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    let kind = Kind::Text(String::from_utf16_lossy(&units).into());
    Ok((kind, text.len() - rest.as_str().len()))
}

/// The number after `\u` or `\x`, and the text that follows it.
fn character_code(letter: char, text: &str) -> Option<(u32, &str)> {
    let (digits, after) = match (letter, text.strip_prefix('{')) {
        ('u', Some(inside)) => inside.split_once('}')?,
        ('u', None) => text.split_at_checked(4)?,
        _ => text.split_at_checked(2)?,
    };
    Some((u32::from_str_radix(digits, 16).ok()?, after))
}
