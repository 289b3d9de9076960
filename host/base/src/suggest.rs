/// `; did you mean …?` with up to three candidates that are near the name, or nothing.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    // Bounded, so that many mistakes in a large flow do not cost their product.
    const CANDIDATES: usize = 500;
    const LONGEST: usize = 64;
    let folded = name.trim().to_lowercase();
    let allowed = (folded.chars().count() / 3).clamp(1, 3);
    let short = candidates.into_iter().take(CANDIDATES).filter(|candidate| candidate.len().max(name.len()) <= LONGEST);
    let scored = short.map(|candidate| (strsim::osa_distance(&folded, &candidate.trim().to_lowercase()), candidate));
    let mut near: Vec<_> = scored
        .filter(|(distance, candidate)| *distance <= allowed && *distance < candidate.len() && *candidate != name)
        .collect();
    near.sort_unstable();
    near.dedup();
    let names: Vec<_> = near.iter().take(3).map(|(_, candidate)| *candidate).collect();
    if names.is_empty() { String::new() } else { format!("; did you mean `{}`?", names.join("` or `")) }
}
