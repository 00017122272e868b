//! The per-row targets that candidates are screened against, and the bits that a binary split of them saves.

use std::f64::consts::LN_2;
use std::ops::{Add, AddAssign, Sub};

use crate::bits::BitSet;
use crate::learn::objective::compute_entropy_bits;
use crate::search::label_stats::LabelStats;
use crate::search::sampling::draw_strata;
use crate::table::Examples;

/// The most rows on which a shortlisted candidate is tuned and accepted.
pub(crate) const MAX_RESIDUAL_ROWS: usize = 8192;

/// The sums of the residuals and of their weights over some rows.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ResidualSum {
    pub sum: f64,
    pub weight: f64,
}

impl Add for ResidualSum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { sum: self.sum + other.sum, weight: self.weight + other.weight }
    }
}

impl Sub for ResidualSum {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { sum: self.sum - other.sum, weight: self.weight - other.weight }
    }
}

impl AddAssign for ResidualSum {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for ResidualSum {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::default(), Self::add)
    }
}

/// What a model leaves unexplained on a sample of the rows.
pub(crate) struct Residuals {
    /// Row indices, possibly with repeats.
    pub(super) rows: Vec<usize>,
    /// For each of `rows`.
    pub(super) values: Vec<ResidualSum>,
    pub(super) total: ResidualSum,
    /// The bits that encode the residuals without a split, which no split can save more than.
    pub(super) total_bits: f64,
    /// Whether each residual is 0 or 1, with weight 1.
    is_binary: bool,
}

impl Residuals {
    /// Whether each row of `region` is in `class`, on a case-control sample.
    pub fn from_class(examples: &Examples, region: &BitSet, class: usize) -> Self {
        let class_rows = examples.find_class_rows(class);
        let groups = [region - &class_rows, region & &class_rows];
        let strata = draw_strata(examples, &groups, MAX_RESIDUAL_ROWS, &mut fastrand::Rng::with_seed(0));
        let labelled_rows = strata.iter().zip([0.0, 1.0]).flat_map(|(stratum, sum)| {
            stratum.rows.iter().map(move |&row| (row, ResidualSum { sum, weight: 1.0 }))
        });
        Self::new(labelled_rows, true)
    }

    /// From (row, negative gradient, Hessian) of a negative log likelihood in nats, for about
    /// [`MAX_RESIDUAL_ROWS`] rows. A split is scored by its Newton step.
    pub fn from_gradients(gradients: impl Iterator<Item = (usize, f64, f64)>) -> Self {
        let weighted = gradients.filter(|&(_, _, weight)| weight > 0.0);
        Self::new(weighted.map(|(row, sum, weight)| (row, ResidualSum { sum, weight })), false)
    }

    fn new(entries: impl Iterator<Item = (usize, ResidualSum)>, is_binary: bool) -> Self {
        let (rows, values): (Vec<usize>, Vec<ResidualSum>) = entries.unzip();
        let mut residuals =
            Self { rows, total: values.iter().copied().sum(), values, total_bits: 0.0, is_binary };
        let saturated_bits: f64 = match is_binary {
            true => 0.0,
            false => residuals.values.iter().map(|&value| residuals.compute_bits(value)).sum(),
        };
        residuals.total_bits = residuals.compute_bits(residuals.total) - saturated_bits;
        residuals
    }

    /// At most `max_count` rows, half of them with a residual above the mean if there are that many.
    pub(super) fn subsample(&self, max_count: usize) -> Self {
        let (above, below): (Vec<usize>, Vec<usize>) =
            (0..self.rows.len()).partition(|&index| self.compute_excess(self.values[index]) > 0.0);
        let mut rng = fastrand::Rng::with_seed(0);
        let mut draw = |mut indices: Vec<usize>, other_count: usize| {
            // A fixed stride alone can alias with a full factorial table.
            rng.shuffle(&mut indices);
            indices.truncate(max_count - other_count.min(max_count / 2));
            indices.sort_unstable();
            indices
        };
        let (above_count, below_count) = (above.len(), below.len());
        let indices = [draw(below, above_count), draw(above, below_count)].concat();
        Self::new(indices.into_iter().map(|index| (self.rows[index], self.values[index])), self.is_binary)
    }

    /// The code length of the rows in `part` at their own mean, up to a constant for each row.
    fn compute_bits(&self, part: ResidualSum) -> f64 {
        match self.is_binary {
            true => compute_entropy_bits(LabelStats::new(part.sum, part.weight - part.sum)),
            false if part.weight > 1e-9 => -part.sum * part.sum / part.weight / (2.0 * LN_2),
            false => 0.0,
        }
    }

    /// The bits saved by coding `part` and the other rows separately.
    pub(super) fn compute_gain(&self, part: ResidualSum) -> f64 {
        self.compute_bits(self.total) - self.compute_bits(part) - self.compute_bits(self.total - part)
    }

    /// The sum of `part` less what the overall mean predicts.
    pub(super) fn compute_excess(&self, part: ResidualSum) -> f64 {
        part.sum - part.weight * self.total.sum / self.total.weight
    }

    /// A value proportional to the split's chi-squared statistic, which ranks splits without a logarithm.
    pub(super) fn score_split(&self, part: ResidualSum) -> f64 {
        let variance = part.weight * (self.total.weight - part.weight);
        if variance > 1e-9 { self.compute_excess(part).powi(2) / variance } else { 0.0 }
    }

    /// The first of `splits` with the highest score.
    pub(super) fn find_best_split<T>(
        &self,
        splits: impl Iterator<Item = (T, ResidualSum)>,
    ) -> Option<(T, ResidualSum)> {
        let (mut best, mut best_score) = (None, 0.0);
        for split in splits {
            let score = self.score_split(split.1);
            if score > best_score * (1.0 + 1e-9) {
                (best, best_score) = (Some(split), score);
            }
        }
        best
    }

    /// The sum over the rows whose index in the sample satisfies `predicate`.
    pub(super) fn sum_where(&self, predicate: impl Fn(usize) -> bool) -> ResidualSum {
        let mut sum = ResidualSum::default();
        for (index, value) in self.values.iter().enumerate() {
            let mask = f64::from(u8::from(predicate(index)));
            sum += ResidualSum { sum: mask * value.sum, weight: mask * value.weight };
        }
        sum
    }

    /// The sum for each of `bin_count` bins, given the bin of each row.
    pub(super) fn build_histogram(
        &self,
        bins: impl Iterator<Item = usize>,
        bin_count: usize,
    ) -> Vec<ResidualSum> {
        let mut histogram = vec![ResidualSum::default(); bin_count];
        bins.zip(&self.values).for_each(|(bin, &value)| histogram[bin] += value);
        histogram
    }
}
