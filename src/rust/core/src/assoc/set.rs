//! All the tests of one set, sharing what they have in common.

use std::cell::OnceCell;

use super::scores::{Scores, View};
use super::skat::Skat;
use super::{Gamma, Kernel, Outcome, Part, Test, TestResult, Untested};
use super::{burden, car, ggrf, omnibus, single, skat, skato};
use crate::null::Null;

/// What is the same for every trait of the nulls.
pub struct Set<'a> {
    weighted: Skat<'a>,
    /// The same variants with equal weights, where the user chose none.
    uniform: Option<Skat<'a>>,
    gamma: Gamma,
    kernel: Kernel,
    /// What the weights were divided by.
    unit: f64,
}

impl<'a> Set<'a> {
    /// `members` are distinct columns, each with a weight on SKAT's scale.
    pub fn new(
        scores: &'a dyn Scores,
        members: &[(usize, f64)],
        also_uniform: bool,
        (gamma, kernel): (Gamma, Kernel),
    ) -> Result<Self, Untested> {
        let largest = members.iter().fold(0.0, |most, (_, weight)| weight.abs().max(most));
        if largest == 0.0 {
            return Err(Untested::ZeroWeights);
        }
        // A power of two changes no digit, and keeps the weights' powers from underflowing.
        let unit = largest.log2().floor().exp2();
        let set = scores
            .all()
            .reweighted(members.iter().map(|&(column, weight)| (column, weight / unit)));
        let skat = |set| Skat::new(View::new(scores, set));
        let uniform = also_uniform.then(|| skat(set.unweighted()));
        Ok(Self { weighted: skat(set), uniform, gamma, kernel, unit })
    }

    pub fn tests(&'a self, phenotype: usize) -> SetTests<'a> {
        SetTests { set: self, phenotype, parts: Default::default() }
    }
}

pub struct SetTests<'a> {
    set: &'a Set<'a>,
    phenotype: usize,
    parts: [OnceCell<Outcome>; Part::ALL.len()],
}

impl SetTests<'_> {
    /// With one part's outcome known from elsewhere.
    pub fn given(mut self, part: Part, outcome: Outcome) -> Self {
        self.parts[part as usize] = outcome.into();
        self
    }

    pub fn outcome(&self, test: Test) -> Outcome {
        let (Set { weighted, kernel, unit, .. }, phenotype) = (self.set, self.phenotype);
        let in_users_units =
            |result: TestResult| TestResult { statistic: result.statistic * unit * unit, ..result };
        match test {
            Test::Car => self.part(Part::Car),
            Test::Skat if *kernel == Kernel::Ibs => self.part(Part::Skat),
            Test::Skat => self.part(Part::Skat).map(in_users_units),
            Test::Burden => {
                let result = in_users_units(self.part(Part::Burden)?);
                let (effect, standard_error) = burden::effect(&weighted.view, phenotype);
                Ok(TestResult { effect, standard_error, ..result })
            }
            Test::SkatO => {
                skato::test(weighted, phenotype, self.part(Part::Burden)).map(in_users_units)
            }
            Test::Ggrf => {
                let view = &weighted.view;
                let result = ggrf::test(&view.set, self.null()?, view.scores.monitor())?;
                Ok(TestResult { tail: weighted.distorted(result.tail)?, ..result })
            }
            Test::AcatV => self.part(Part::AcatV),
            Test::Omnibus => {
                let applies =
                    |part: &Part| *part != Part::UniformSkat || self.set.uniform.is_some();
                omnibus::combine(
                    Part::ALL.into_iter().filter(applies).map(|part| (part, self.part(part))),
                )
            }
        }
    }

    /// For the tests that compare people.
    fn null(&self) -> Result<Null<'_>, Untested> {
        let nulls = self.set.weighted.view.scores.nulls().ok_or(Untested::NotSaved)?;
        Ok(nulls.get(self.phenotype))
    }

    fn part(&self, part: Part) -> Outcome {
        let (Set { weighted, uniform, gamma, kernel, unit }, phenotype) =
            (self.set, self.phenotype);
        let (view, uniform) = (&weighted.view, uniform.as_ref().unwrap_or(weighted));
        let skat = |skat: &Skat| match kernel {
            Kernel::Linear => skat.test(phenotype),
            Kernel::Ibs => skat::ibs_test(&skat.view.set, self.null()?, view.scores.monitor()),
        };
        let run = || match part {
            Part::Skat => skat(weighted),
            Part::Burden => burden::test(view, phenotype),
            Part::UniformSkat => skat(uniform),
            Part::AcatV => single::acatv(view, &uniform.view, phenotype),
            Part::Car => {
                let result = car::test(&view.set, self.null()?, *gamma, view.scores.monitor())?;
                Ok(TestResult { information: result.information * unit.powi(4), ..result })
            }
        };
        self.parts[part as usize].get_or_init(run).clone()
    }
}
