//! All the tests of one set against one null, sharing what they have in common.

use std::cell::OnceCell;

use super::skat::Skat;
use super::{Gamma, Kernel, Outcome, Pairing, Test, Untested, burden, car, ggrf, omnibus, skato};
use crate::runtime::Monitor;

pub struct SetTests<'a> {
    pairing: &'a Pairing<'a>,
    gamma: Gamma,
    kernel: Kernel,
    monitor: &'a Monitor,
    linear: OnceCell<Result<Skat<'a>, Untested>>,
    outcomes: [OnceCell<Outcome>; 6],
}

impl<'a> SetTests<'a> {
    pub fn new(
        pairing: &'a Pairing<'a>,
        gamma: Gamma,
        kernel: Kernel,
        monitor: &'a Monitor,
    ) -> Self {
        Self {
            pairing,
            gamma,
            kernel,
            monitor,
            linear: OnceCell::new(),
            outcomes: Default::default(),
        }
    }

    pub fn outcome(&self, test: Test) -> Outcome {
        self.outcomes[test as usize].get_or_init(|| self.run(test)).clone()
    }

    fn run(&self, test: Test) -> Outcome {
        let (&Pairing { block, null, .. }, monitor) = (self.pairing, self.monitor);
        match test {
            Test::Car => car::test(block, null, self.gamma, monitor),
            Test::Skat if self.kernel == Kernel::Ibs => super::skat::ibs_test(block, null, monitor),
            Test::Skat => self.linear()?.test(),
            Test::Burden => burden::test(self.pairing),
            Test::SkatO => skato::test(self.linear()?, || self.outcome(Test::Burden)),
            Test::Ggrf => ggrf::test(block, null, monitor),
            Test::Omnibus => {
                let parts = [Test::Skat, Test::Burden, Test::Car];
                let parts = &parts[..if null.is_binary() { 2 } else { 3 }];
                omnibus::combine(parts.iter().map(|&part| self.outcome(part)))
            }
        }
    }

    fn linear(&self) -> Result<&Skat<'a>, Untested> {
        let prepare = || Skat::new(self.pairing, self.monitor);
        self.linear.get_or_init(prepare).as_ref().map_err(Clone::clone)
    }
}
