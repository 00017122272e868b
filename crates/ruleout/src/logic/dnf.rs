//! Expansion into disjunctive normal form (DNF) by the distributive law.

use super::Rule;

/// One term of a DNF. The default is the empty conjunction, which is true.
pub(crate) trait Conjunction: Sized + Default {
    /// `self and other`, or `None` if that is known to be unsatisfiable.
    fn conjoin(&self, other: &Self) -> Option<Self>;

    /// Whether `self` is known to imply `other`. Returning `false` only makes the DNF longer.
    fn implies(&self, _other: &Self) -> bool {
        false
    }

    /// The work that building this term counts as.
    fn size(&self) -> usize {
        1
    }
}

impl Conjunction for Rule {
    fn conjoin(&self, other: &Self) -> Option<Self> {
        Some(self.conditions.iter().chain(&other.conditions).cloned().collect())
    }
}

/// A DNF expansion exceeded its limit.
#[derive(Debug)]
pub(crate) struct ExpansionLimitExceeded;

/// The DNF of `left and right`, in lexicographic order, without unsatisfiable and absorbed terms.
///
/// Subtracts the work done from `remaining_work`, and fails if that is not enough.
pub(crate) fn multiply<C: Conjunction>(
    left: Vec<C>,
    right: &[C],
    remaining_work: &mut usize,
) -> Result<Vec<C>, ExpansionLimitExceeded> {
    let mut charge_work = |work| {
        remaining_work.checked_sub(work).map(|rest| *remaining_work = rest).ok_or(ExpansionLimitExceeded)
    };
    let mut product = Vec::new();
    for left_term in left {
        // Absorption: `a and (a or b)` is `a`.
        if right.iter().any(|right_term| left_term.implies(right_term)) {
            charge_work(right.len())?;
            product.push(left_term);
            continue;
        }
        for right_term in right {
            let term = left_term.conjoin(right_term);
            charge_work(term.as_ref().unwrap_or(right_term).size())?;
            product.extend(term);
        }
    }
    Ok(product)
}

/// The DNF of a conjunction of `factors`, each a DNF. Fails if one multiplication needs over `max_work`,
/// which for cubes and rules is the number of pairs of terms.
pub(crate) fn expand_product<C: Conjunction>(
    factors: impl IntoIterator<Item = Vec<C>>,
    max_work: usize,
) -> Result<Vec<C>, ExpansionLimitExceeded> {
    factors.into_iter().try_fold(vec![C::default()], |product, factor| {
        let mut remaining_work = max_work;
        multiply(product, &factor, &mut remaining_work)
    })
}
