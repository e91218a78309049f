//! Exact tests of Hardy-Weinberg equilibrium: the chance, given the allele counts, of genotypes
//! no more likely than those seen.

use statrs::function::factorial::ln_factorial;

/// Chances this close are equal but for rounding.
const TIED: f64 = 1e-9;
/// Terms under this share of the observed one add nothing to a sum.
const NEGLIGIBLE: f64 = 1e-18;

/// On an autosome (Wigginton et al. 2005). Neighbouring chances have a simple ratio, so the sum
/// walks both ways from the observed count until its terms vanish: O(√n) steps under equilibrium.
pub fn autosomal(genotypes: [usize; 3]) -> f64 {
    let [as_rare, likelier] = walk(genotypes, 1.0, TIED);
    as_rare / (as_rare + likelier)
}

/// Sums the chances of all tables with these alleles, from `term` at `genotypes`: those that are
/// at most one, and the others.
fn walk(genotypes: [usize; 3], first: f64, tied: f64) -> [f64; 2] {
    let mut sums = [0.0; 2];
    let mut add = |term: f64| sums[usize::from(term > 1.0 + tied)] += term;
    add(first);
    for step in [2.0, -2.0] {
        let ([mut a, mut hets, mut b], mut term) = (genotypes.map(|count| count as f64), first);
        while term > NEGLIGIBLE && term.is_finite() {
            term *= if step > 0.0 {
                4.0 * a * b / ((hets + 1.0) * (hets + 2.0))
            } else {
                hets * (hets - 1.0) / (4.0 * (a + 1.0) * (b + 1.0))
            };
            (a, hets, b) = (a - step / 2.0, hets + step, b - step / 2.0);
            add(term);
        }
    }
    sums
}

/// On X (Graffelman and Weir 2016), where the `men` with each allele may differ from the women
/// too. It walks the women's tables for each share of the alleles that the men could have.
pub fn on_x(women: [usize; 3], men: [usize; 2]) -> f64 {
    let ln_chance = |women: [usize; 3], men: [usize; 2]| {
        let orders: f64 = women.iter().chain(&men).map(|&count| ln_factorial(count as u64)).sum();
        women[1] as f64 * std::f64::consts::LN_2 - orders
    };
    let (n_women, n_men) = (women.iter().sum::<usize>(), men[0] + men[1]);
    let (copies, observed) = (women[1] + 2 * women[2] + men[1], ln_chance(women, men));
    let in_men = copies.saturating_sub(2 * n_women)..=copies.min(n_men);
    let likeliest = |own: usize| {
        let rest = copies - own;
        let hets = rest * (2 * n_women - rest) / (2 * n_women).max(1);
        let hets = (hets + (hets + rest) % 2).min(rest.min(2 * n_women - rest));
        let table = [n_women - (rest + hets) / 2, hets, (rest - hets) / 2];
        (table, (ln_chance(table, [n_men - own, own]) - observed).exp())
    };
    let middle =
        (copies * n_men / (n_men + 2 * n_women).max(1)).clamp(*in_men.start(), *in_men.end());
    if likeliest(middle).1 > 1e300 {
        return 0.0;
    }
    let matters = |(_, term): &(_, f64)| *term > NEGLIGIBLE;
    let below = (*in_men.start()..middle).rev().map(likeliest).take_while(matters);
    let above = (middle..=*in_men.end()).map(likeliest).take_while(matters);
    // Logarithms of large factorials round more coarsely than ratios do.
    let sums = below.chain(above).map(|(table, term)| walk(table, term, 100.0 * TIED));
    let [as_rare, likelier] = sums.fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    as_rare / (as_rare + likelier)
}
