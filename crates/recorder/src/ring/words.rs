//! Text in the ring file, which holds only words.

use std::borrow::Cow;

/// The last word is padded with zeroes.
#[inline(always)]
pub fn pack(text: &[u8]) -> impl Iterator<Item = u64> {
    // A hook uses this, so the last bytes are not worth a call of `memcpy`.
    let (whole, rest) = text.as_chunks();
    let last = match text.last_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes).wrapping_shr(64 - 8 * rest.len() as u32),
        None => (rest.iter()).rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let whole = whole.iter().map(|&bytes| u64::from_ne_bytes(bytes));
    whole.chain((!rest.is_empty()).then_some(last.to_le()))
}

pub fn unpack(words: impl IntoIterator<Item = u64>, len: usize) -> Vec<u8> {
    words
        .into_iter()
        .flat_map(u64::to_ne_bytes)
        .take(len)
        .collect()
}

/// The text of a tag entry. If `length` is more than it holds, it was cut, and is marked so.
#[inline]
pub fn tag_text(length: u64, words: &[u64]) -> Cow<'_, str> {
    // SAFETY: any initialised memory can be read as bytes.
    let bytes = unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
    if let Some(whole) = bytes.get(..length as usize) {
        // The lossy conversion alone goes byte by byte, even through valid text.
        return str::from_utf8(whole).map_or_else(|_| String::from_utf8_lossy(whole), Cow::from);
    }
    // The cut may have split a character.
    let text = String::from_utf8_lossy(bytes);
    let kept = text
        .strip_suffix(char::REPLACEMENT_CHARACTER)
        .unwrap_or(&text);
    format!("{kept}…").into()
}
