//! A fallible parallel map.

use rayon::prelude::*;

use crate::Result;

/// Maps each item in its own task. Returns the error of the first failing item, whatever the thread count.
pub(super) fn try_map<T, U: Send>(
    items: impl IntoParallelIterator<Item = T, Iter: IndexedParallelIterator>,
    map_item: impl Fn(T) -> Result<U> + Sync + Send,
) -> Result<Vec<U>> {
    items.into_par_iter().with_max_len(1).map(map_item).collect::<Vec<_>>().into_iter().collect()
}
