//! A compiled rule, as the difference that compiling made to an engine's memory.
//!
//! One engine then serves every rule, at the cost of one copy for each call. `wit/engine.wit` gives
//! the format.

const WORD: usize = 8;
/// Most of the memory is unchanged, so compare it in blocks first.
const BLOCK: usize = 512;

/// What compiling changed in the memory. It gives `None` if the memory has shrunk, which no sound engine does.
pub(crate) fn difference(pristine: &[u8], compiled: &[u8]) -> Option<Box<[u8]>> {
    let (older, growth) = compiled.split_at_checked(pristine.len())?;
    let blocks = pristine.chunks(BLOCK).zip(older.chunks(BLOCK)).enumerate();
    let changed_words = blocks.filter(|(_, (before, after))| before != after).flat_map(|(block, (before, after))| {
        let words = before.chunks(WORD).zip(after.chunks(WORD)).enumerate();
        words.filter(|(_, (before, after))| before != after).map(move |(word, _)| block * BLOCK + word * WORD)
    });
    let changed_words: Vec<usize> = changed_words.collect();

    let number = |value: usize| u32::try_from(value).map(u32::to_le_bytes).ok();
    let mut image = growth.to_vec();
    for run in changed_words.chunk_by(|left, right| left + WORD == *right) {
        let start = *run.first()?;
        let length = run.len() * WORD;
        image.extend(number(start)?);
        image.extend(number(length)?);
        image.extend(older.get(start..start + length)?);
    }
    image.extend(number(growth.len())?);
    Some(image.into())
}
