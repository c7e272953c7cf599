//! Cuts a long list to one page.

/// Takes from the front of `items` while their `cost` fits `room`, and at least one so that paging always
/// advances. Also returns whether any were left.
pub fn fitting<T>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    mut room: usize,
    cost: impl Fn(&T) -> usize,
) -> (Vec<T>, bool) {
    let mut page = Vec::new();
    for item in items {
        let cost = cost(&item);
        if page.len() >= limit || cost > room && !page.is_empty() {
            return (page, true);
        }
        room = room.saturating_sub(cost);
        page.push(item);
    }
    (page, false)
}
