//! Text in the ring file, which holds only words.

/// The last word is padded with zeroes.
pub fn pack(text: &[u8]) -> impl Iterator<Item = u64> {
    text.chunks(8).map(|chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        u64::from_ne_bytes(word)
    })
}

pub fn unpack(words: impl IntoIterator<Item = u64>, len: usize) -> Vec<u8> {
    words
        .into_iter()
        .flat_map(u64::to_ne_bytes)
        .take(len)
        .collect()
}
