//! All the tests of one set, sharing what they have in common.

use std::cell::OnceCell;

use super::scores::{Scores, View};
use super::skat::Skat;
use super::{Gamma, Kernel, Outcome, Part, Test, TestResult};
use super::{burden, car, ggrf, omnibus, single, skat, skato};
use crate::geno::block::Weighted;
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
    pub fn new(
        scores: &'a Scores<'a>,
        (weighted, unit): (Weighted<'a>, f64),
        uniform: Option<Weighted<'a>>,
        (gamma, kernel): (Gamma, Kernel),
    ) -> Self {
        let skat = |set| Skat::new(View::new(scores, set));
        Self { weighted: skat(weighted), uniform: uniform.map(skat), gamma, kernel, unit }
    }

    pub fn tests(&'a self, null: Null<'a>) -> SetTests<'a> {
        SetTests { set: self, null, parts: Default::default() }
    }
}

pub struct SetTests<'a> {
    set: &'a Set<'a>,
    null: Null<'a>,
    parts: [OnceCell<Outcome>; Part::ALL.len()],
}

impl SetTests<'_> {
    pub fn outcome(&self, test: Test) -> Outcome {
        let (Set { weighted, kernel, unit, .. }, null) = (self.set, self.null);
        let in_users_units =
            |result: TestResult| TestResult { statistic: result.statistic * unit * unit, ..result };
        match test {
            Test::Car => self.part(Part::Car),
            Test::Skat if *kernel == Kernel::Ibs => self.part(Part::Skat),
            Test::Skat => self.part(Part::Skat).map(in_users_units),
            Test::Burden => {
                let result = in_users_units(self.part(Part::Burden)?);
                let (effect, standard_error) = burden::effect(&weighted.view, null);
                Ok(TestResult { effect, standard_error, ..result })
            }
            Test::SkatO => skato::test(weighted, null, self.part(Part::Burden)).map(in_users_units),
            Test::Ggrf => {
                let result = ggrf::test(&weighted.view.set, null, weighted.view.scores.monitor)?;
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

    fn part(&self, part: Part) -> Outcome {
        let (Set { weighted, uniform, gamma, kernel, .. }, null) = (self.set, self.null);
        let (view, uniform) = (&weighted.view, uniform.as_ref().unwrap_or(weighted));
        let skat = |skat: &Skat| match kernel {
            Kernel::Linear => skat.test(null),
            Kernel::Ibs => skat::ibs_test(&skat.view.set, null, view.scores.monitor),
        };
        let run = || match part {
            Part::Skat => skat(weighted),
            Part::Burden => burden::test(view, null),
            Part::UniformSkat => skat(uniform),
            Part::AcatV => single::acatv(view, &uniform.view, null),
            Part::Car => car::test(&view.set, null, *gamma, view.scores.monitor),
        };
        self.parts[part as usize].get_or_init(run).clone()
    }
}
