//! The description of a network's kernels. It has one side, the samples on both margins of a
//! symmetric matrix, or two: the rows and the columns.

use faer::{Mat, MatRef};

use crate::kernel::{Recipe, View};

pub enum Input<'a> {
    Genetic {
        recipe: Recipe<'a>,
        sides: Vec<View<'a>>,
    },
    /// A matrix with no entries stands for the identity, so that the sides name groups.
    Ready {
        matrix: MatRef<'a, f64>,
        sides: Vec<Vec<u32>>,
    },
}

pub struct Network<'a> {
    pub inputs: Vec<Input<'a>>,
    /// For each side, what each sample subtracts from each input to centre it.
    pub offsets: Vec<MatRef<'a, f64>>,
    /// For each side, what each sample's entries are multiplied by; none or empty if one.
    pub roots: Vec<&'a [f64]>,
    /// Each monomial's factors, as positions in `inputs`.
    pub monomials: &'a [Vec<u32>],
    /// A column for each kernel: the weights with which it sums the monomials.
    pub weights: MatRef<'a, f64>,
}

impl Network<'_> {
    /// Runs `work` on the network whose sides are these samples of the first side.
    pub fn with_sides<T>(&self, sides: &[&[u32]], work: impl FnOnce(&Network<'_>) -> T) -> T {
        let all = self.offsets[0];
        let offsets: Vec<_> = sides
            .iter()
            .map(|rows| Mat::from_fn(rows.len(), all.ncols(), |i, j| all[(rows[i] as usize, j)]))
            .collect();
        let of_rows = |rows: &&[u32]| {
            rows.iter().filter_map(|&i| self.roots.first()?.get(i as usize)).copied().collect()
        };
        let roots: Vec<Vec<f64>> = sides.iter().map(of_rows).collect();
        let roots = roots.iter().map(Vec::as_slice).collect();
        let inputs = self.inputs.iter().map(|input| input.subset(sides)).collect();
        work(&Network {
            inputs,
            offsets: offsets.iter().map(Mat::as_ref).collect(),
            roots,
            ..*self
        })
    }
}

impl<'a> Input<'a> {
    fn subset(&self, chosen: &[&[u32]]) -> Input<'a> {
        match self {
            Self::Genetic { recipe, sides } => {
                let sides = chosen.iter().map(|rows| sides[0].subset(rows)).collect();
                Self::Genetic { recipe: *recipe, sides }
            }
            Self::Ready { matrix, sides } => {
                let subset = |rows: &&[u32]| rows.iter().map(|&i| sides[0][i as usize]).collect();
                Self::Ready { matrix: *matrix, sides: chosen.iter().map(subset).collect() }
            }
        }
    }
}
