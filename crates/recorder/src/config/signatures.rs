//! Splits a filter into entries, and keeps the commas of a C++ signature in its entry.

/// After these, an angle bracket is part of an operator's name.
const OPERATORS: [&str; 4] = ["operator", "operator<", "operator>", "operator<="];

/// The text between the commas that are outside all pairs of brackets, without spaces around it or
/// empty entries. A bracket that pairs with none is an ordinary character.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    let (mut commas, mut open) = (Vec::new(), Vec::<(char, usize)>::new());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_operator = || OPERATORS.iter().any(|start| before.ends_with(start));
        let opener = match character {
            ',' if before.ends_with("operator") && after.starts_with('(') => continue,
            ',' => {
                commas.push(at);
                continue;
            }
            // A template's argument may be a character.
            _ if before.ends_with('\'') && after.starts_with('\'') => continue,
            '<' if is_operator() => continue,
            '>' if is_operator() || before.ends_with('-') => continue,
            '(' | '[' | '{' | '<' => {
                open.push((character, commas.len()));
                continue;
            }
            ')' => '(',
            ']' => '[',
            '}' => '{',
            '>' => '<',
            _ => continue,
        };
        // Inside other brackets, a `<` that was never closed is a comparison.
        while opener != '<' && open.pop_if(|(it, _)| *it == '<').is_some() {}
        if let Some((_, commas_before)) = open.pop_if(|(it, _)| *it == opener) {
            commas.truncate(commas_before);
        }
    }
    let mut start = 0;
    (commas.into_iter().chain([text.len()]))
        .map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim())
        .filter(|entry| !entry.is_empty())
}

/// Whether it is written as compilers write a signature.
pub fn is_signature(entry: &str) -> bool {
    entry.contains('(') && entry.split(',').skip(1).all(|part| part.starts_with(' '))
}
