//! The histogram scan, which proposes the next condition of a rule.
//!
//! The rule takes its rows from several regions. The region that supplies the most is scored exactly, and
//! the others by their marginal bits per row, so that the time does not grow with the length of the list.

use super::bins::{BinnedTable, ColumnBins, FIRST_VALUE_BIN, MISSING_BIN};
use super::evaluator::{ListEvaluator, ScoredList};
use crate::bits::BitSet;
use crate::learn::description_length::ConditionCodeLengths;
use crate::logic::Condition;
use crate::search::literal::{CodePredicate, Literal, build_condition};

// A histogram entry packs three sums into a `u64`, so that a cell takes one addition. From the lowest bit:
// the row count, the count of those in the main region, and the marginal bits of the others in fixed point.
const MAIN_COUNT_SHIFT: u32 = 16;
const MARGINAL_BITS_SHIFT: u32 = 32;
const MARGINAL_BITS_SCALE: f64 = 256.0;

/// The best condition so far.
#[derive(Clone)]
struct Proposal {
    bits: f64,
    column: usize,
    predicates: Vec<CodePredicate>,
}

pub(super) struct ConditionScanner<'a> {
    evaluator: &'a ListEvaluator<'a>,
    binned: BinnedTable,
    /// By count, the terms of the rate code for the total and for one class.
    total_terms: Vec<f64>,
    class_terms: Vec<f64>,
    /// One entry for each bin and class.
    histogram: Vec<u64>,
    /// The class counts of the main region.
    main_counts: Vec<usize>,
}

impl<'a> ConditionScanner<'a> {
    pub fn new(evaluator: &'a ListEvaluator<'a>, binned: BinnedTable) -> Self {
        let tabulate_log_gamma = |start: f64| {
            let sums = (0..=evaluator.table.row_count()).scan(0.0, |sum: &mut f64, count| {
                Some(std::mem::replace(sum, *sum + (start + count as f64).log2()))
            });
            Vec::from_iter(sums)
        };
        let bin_count: usize = binned.columns.iter().map(ColumnBins::bin_count).sum();
        Self {
            total_terms: tabulate_log_gamma(1.0),
            class_terms: tabulate_log_gamma(evaluator.code.prior_count()),
            histogram: vec![0; bin_count * evaluator.class_count()],
            main_counts: Vec::new(),
            evaluator,
            binned,
        }
    }

    /// Builds the histogram of `rows`, which a rule may take from `list`, and returns the work done.
    /// `marginal_bits` holds the bits of one row in each cell of `list`.
    pub fn count_rows(&mut self, list: &ScoredList, rows: &BitSet, marginal_bits: &[f64]) -> u64 {
        let (class_count, column_count) = (self.evaluator.class_count(), self.binned.columns.len());
        let regions = 0..list.rows_by_region.len();
        let main_region =
            regions.max_by_key(|&region| list.rows_by_region[region].count_intersection(rows)).unwrap_or(0);
        self.main_counts = list.counts[main_region * class_count..][..class_count]
            .iter()
            .map(|&count| count as usize)
            .collect();
        let increments = Vec::from_iter(marginal_bits.iter().enumerate().map(|(cell, bits)| {
            match cell / class_count == main_region {
                true => 1 | 1 << MAIN_COUNT_SHIFT,
                false => 1 | ((bits * MARGINAL_BITS_SCALE).round() as u64) << MARGINAL_BITS_SHIFT,
            }
        }));
        let offsets = Vec::from_iter(self.binned.columns.iter().map(|column| column.offset * class_count));
        self.histogram.fill(0);
        for row in rows.iter() {
            let increment = increments[list.cell_by_row[row] as usize];
            let entries = &mut self.histogram[self.evaluator.class_by_row[row] as usize..];
            let bins = &self.binned.bin_by_cell[row * column_count..][..column_count];
            for column in 0..column_count {
                entries[offsets[column] + usize::from(bins[column]) * class_count] += increment;
            }
        }
        (rows.count() * column_count + 8 * self.histogram.len()) as u64
    }

    /// The best condition that keeps at most half of the counted rows, and the best that keeps more.
    /// They differ as starting points even where one is the negation of the other. The better is first.
    pub fn propose_conditions(&self, max_values: usize) -> Vec<Condition> {
        let mut best = [None, None];
        for column in 0..self.binned.columns.len() {
            ColumnScan::new(self, column, &mut best).scan_column(max_values);
        }
        let mut proposals: Vec<Proposal> = best.into_iter().flatten().collect();
        proposals.sort_by(|a, b| a.bits.total_cmp(&b.bits));
        let build = |Proposal { column, predicates, .. }| {
            let literals =
                Vec::from_iter(predicates.into_iter().map(|predicate| Literal { column, predicate }));
            build_condition(&literals, self.evaluator.table, self.binned.columns[column].operators)
        };
        proposals.into_iter().map(build).collect()
    }

    /// The label bits, up to a constant, and the row count of a rule whose entry for each class is `get_entry`.
    #[inline(always)]
    fn score_entries(&self, get_entry: impl Fn(usize) -> u64) -> (f64, usize) {
        let costs = self.evaluator.code.costs();
        let (mut bits, mut marginal_bits, mut total_cost) = (0.0, 0, 0.0);
        let (mut row_count, mut remaining_count) = (0, 0);
        let (mut max_cost, mut max_remaining_cost) = (0.0, 0.0);
        for class in 0..costs.len() {
            let entry = get_entry(class);
            let count = entry as u16;
            let remaining = (self.main_counts[class] as u16) - (entry >> MAIN_COUNT_SHIFT) as u16;
            marginal_bits += (entry >> MARGINAL_BITS_SHIFT) as u32;
            bits -= self.class_terms[usize::from(count)] + self.class_terms[usize::from(remaining)];
            (row_count, remaining_count) =
                (row_count + usize::from(count), remaining_count + usize::from(remaining));
            let (cost, remaining_cost) =
                (costs[class] * f64::from(count), costs[class] * f64::from(remaining));
            total_cost += cost + remaining_cost;
            max_cost = if cost > max_cost { cost } else { max_cost };
            max_remaining_cost =
                if remaining_cost > max_remaining_cost { remaining_cost } else { max_remaining_cost };
        }
        bits += self.total_terms[row_count] + self.total_terms[remaining_count];
        bits += self.evaluator.code.error_bits * (total_cost - max_cost - max_remaining_cost);
        (bits - f64::from(marginal_bits) / MARGINAL_BITS_SCALE, row_count)
    }
}

/// The scan of one column's histogram.
struct ColumnScan<'s> {
    scanner: &'s ConditionScanner<'s>,
    column: usize,
    bins: &'s ColumnBins,
    lengths: &'s ConditionCodeLengths,
    /// The entries of all bins but [`MISSING_BIN`], summed by class.
    non_missing: Vec<u64>,
    row_count: usize,
    min_row_count: usize,
    best: &'s mut [Option<Proposal>; 2],
}

impl<'s> ColumnScan<'s> {
    fn new(scanner: &'s ConditionScanner<'s>, column: usize, best: &'s mut [Option<Proposal>; 2]) -> Self {
        let evaluator = scanner.evaluator;
        let (bins, lengths) = (&scanner.binned.columns[column], &evaluator.condition_bits[column]);
        let max_factor = evaluator.expansion_factors.iter().copied().fold(0.0, f64::max);
        let min_row_count = ((evaluator.min_rows / max_factor).ceil() as usize).max(1);
        let mut scan = Self {
            scanner,
            column,
            bins,
            lengths,
            non_missing: Vec::new(),
            row_count: 0,
            min_row_count,
            best,
        };
        scan.non_missing = scan.sum_bins(MISSING_BIN + 1..bins.bin_count());
        scan.row_count =
            count_entry_rows(&scan.non_missing) + count_entry_rows(scan.get_entries(MISSING_BIN));
        scan
    }

    #[inline(always)]
    fn get_entries(&self, bin: usize) -> &'s [u64] {
        let class_count = self.scanner.main_counts.len();
        &self.scanner.histogram[(self.bins.offset + bin) * class_count..][..class_count]
    }

    fn sum_bins(&self, bins: impl IntoIterator<Item = usize>) -> Vec<u64> {
        let mut sums = vec![0; self.scanner.main_counts.len()];
        bins.into_iter().for_each(|bin| add_entries(&mut sums, self.get_entries(bin)));
        sums
    }

    /// Records the condition that covers `entries`, or if `is_negated` the other non-missing values.
    #[inline(always)]
    fn offer_condition(
        &mut self,
        entries: &[u64],
        is_negated: bool,
        condition_bits: f64,
        list_predicates: impl FnOnce() -> Vec<CodePredicate>,
    ) {
        let get_entry =
            |class: usize| if is_negated { self.non_missing[class] - entries[class] } else { entries[class] };
        let (label_bits, row_count) = self.scanner.score_entries(get_entry);
        let bits = label_bits + self.scanner.evaluator.code.model_weight * condition_bits;
        // Of two equal halves, the one with less of the rarest class counts as the larger.
        let rarest_class = self.scanner.evaluator.rarest_class;
        let [rare_count, rare_total] =
            [get_entry(rarest_class), self.non_missing[rarest_class]].map(|entry| usize::from(entry as u16));
        let best =
            &mut self.best[usize::from((2 * row_count, rare_total) > (self.row_count, 2 * rare_count))];
        if best.as_ref().is_none_or(|best| bits < best.bits)
            && (self.min_row_count..self.row_count).contains(&row_count)
        {
            *best = Some(Proposal { bits, column: self.column, predicates: list_predicates() });
        }
    }

    fn scan_column(mut self, max_values: usize) {
        let (bins, lengths, operators) = (self.bins, self.lengths, self.bins.operators);
        for (predicate, covered_bins) in &bins.other_literals {
            let bits =
                if matches!(predicate, CodePredicate::InGroup(_)) { lengths.group } else { lengths.missing };
            self.offer_condition(&self.sum_bins(covered_bins.iter().copied()), false, bits, || {
                vec![*predicate]
            });
        }
        let (mut cumulative, mut value_bins) = (self.sum_bins([]), Vec::new());
        for (index, codes) in bins.code_ranges.iter().enumerate() {
            let entries = self.get_entries(FIRST_VALUE_BIN + index);
            if count_entry_rows(entries) == 0 {
                continue;
            }
            if bins.has_thresholds && index + 1 < bins.code_ranges.len() {
                add_entries(&mut cumulative, entries);
                self.offer_condition(&cumulative, false, lengths.threshold, || {
                    vec![CodePredicate::Below(codes.end)]
                });
                self.offer_condition(&cumulative, true, lengths.threshold, || {
                    vec![CodePredicate::Above(codes.end - 1)]
                });
            }
            if codes.len() == 1 && (operators.equal || operators.one_of) {
                self.offer_condition(entries, false, lengths.equal, || {
                    vec![CodePredicate::Equal(codes.start)]
                });
            }
            if codes.len() == 1 && operators.not_equal {
                self.offer_condition(entries, true, lengths.not_equal, || {
                    vec![CodePredicate::NotEqual(codes.start)]
                });
            }
            if !bins.has_thresholds {
                value_bins.push(index);
            }
        }
        if operators.one_of && max_values > 1 && value_bins.len() > 2 {
            (0..self.non_missing.len()).for_each(|class| self.scan_sets(&mut value_bins, class, max_values));
        }
    }

    /// Offers each set of the values at `indices` that have the highest rates of `class`, and its negation.
    fn scan_sets(&mut self, indices: &mut [usize], class: usize, max_values: usize) {
        if self.non_missing[class] == 0 {
            return;
        }
        let base_rate = f64::from(self.non_missing[class] as u16) / self.row_count as f64;
        indices.sort_by_cached_key(|&index| {
            let entries = self.get_entries(FIRST_VALUE_BIN + index);
            let rate =
                (f64::from(entries[class] as u16) + base_rate) / (count_entry_rows(entries) + 1) as f64;
            (std::cmp::Reverse(rate.to_bits()), index)
        });
        let (bins, lengths, mut sums) =
            (self.bins, self.lengths, self.sum_bins([FIRST_VALUE_BIN + indices[0]]));
        for value_count in 2..indices.len().min(max_values.saturating_add(1)) {
            add_entries(&mut sums, self.get_entries(FIRST_VALUE_BIN + indices[value_count - 1]));
            let extra_bits = (value_count - 1) as f64 * lengths.extra_value;
            let list_predicates = |build: fn(u32) -> CodePredicate| {
                let mut predicates = Vec::from_iter(
                    indices[..value_count].iter().map(|&index| build(bins.code_ranges[index].start)),
                );
                predicates.sort_unstable();
                predicates
            };
            self.offer_condition(&sums, false, lengths.equal + extra_bits, || {
                list_predicates(CodePredicate::Equal)
            });
            if bins.operators.not_equal {
                self.offer_condition(&sums, true, lengths.not_equal + extra_bits, || {
                    list_predicates(CodePredicate::NotEqual)
                });
            }
        }
    }
}

#[inline(always)]
fn add_entries(sums: &mut [u64], entries: &[u64]) {
    for class in 0..sums.len() {
        sums[class] += entries[class];
    }
}

#[inline(always)]
fn count_entry_rows(entries: &[u64]) -> usize {
    usize::from(entries.iter().sum::<u64>() as u16)
}
