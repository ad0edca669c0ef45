//! Keeps free text within the room that line 1 has for it.

/// Cuts text whose JSON form would be longer than `limit` bytes, and marks the cut.
pub fn cut(text: &str, limit: usize) -> String {
    const MARK: char = '…';
    let escaped_len = |c: char| match c {
        '"' | '\\' => 2,
        ..' ' => 6,
        _ => c.len_utf8(),
    };
    if text.chars().map(escaped_len).sum::<usize>() <= limit {
        return text.into();
    }
    let mut len = MARK.len_utf8();
    let fits = |&c: &char| {
        len += escaped_len(c);
        len <= limit
    };
    text.chars().take_while(fits).chain([MARK]).collect()
}
