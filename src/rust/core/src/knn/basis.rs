//! A network's kernels, tile by tile.

use std::ops::Range;
use std::sync::Mutex;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::{Input, Network};
use crate::Result;
use crate::kernel::Pairs;
use crate::linalg::tiled::{Part, column, column_mut, for_each_tile, pieces};
use crate::linalg::vectorised;
use crate::runtime::Monitor;
use crate::runtime::memory::{self, Dense};

/// A tile of an input takes half a megabyte, which a core's cache holds.
const HEIGHT: usize = 128;
const WIDTH: usize = 512;

enum Opened<'a> {
    Genetic(Pairs<'a>),
    Ready { matrix: MatRef<'a, f64>, rows: &'a [u32], columns: &'a [u32] },
}

pub struct Basis<'a> {
    network: &'a Network<'a>,
    inputs: Vec<Opened<'a>>,
    /// Room for a tile of each input and of one kernel, lent to one thread at a time.
    spare: Mutex<Vec<Vec<Mat<f64>>>>,
    pub monitor: &'a Monitor,
}

/// Whole kernels in memory; one that is a user's matrix as it stands is not copied.
pub struct Kernels<'a>(Vec<Held<'a>>);

enum Held<'a> {
    Borrowed(MatRef<'a, f64>),
    Built(Dense),
}

impl Kernels<'_> {
    pub fn as_refs(&self) -> Vec<MatRef<'_, f64>> {
        let refs = self.0.iter().map(|kernel| match kernel {
            Held::Borrowed(matrix) => *matrix,
            Held::Built(matrix) => matrix.as_ref(),
        });
        refs.collect()
    }
}

impl<'a> Basis<'a> {
    pub fn open(network: &'a Network<'a>, monitor: &'a Monitor) -> Result<Self> {
        let open = |input: &'a Input<'a>| match input {
            Input::Genetic { recipe, sides } => {
                Pairs::read(*recipe, sides, monitor).map(Opened::Genetic)
            }
            Input::Ready { matrix, sides } => {
                let (rows, columns) = (&sides[0], &sides[sides.len() - 1]);
                Ok(Opened::Ready { matrix: *matrix, rows, columns })
            }
        };
        let inputs = network.inputs.iter().map(open).collect::<Result<_>>()?;
        Ok(Self { network, inputs, spare: Mutex::default(), monitor })
    }

    fn offsets(&self) -> [MatRef<'_, f64>; 2] {
        let offsets = &self.network.offsets;
        [offsets[0], offsets[offsets.len() - 1]]
    }

    pub fn shape(&self) -> (usize, usize) {
        self.offsets().map(|offsets| offsets.nrows()).into()
    }

    fn is_symmetric(&self) -> bool {
        self.network.offsets.len() == 1
    }

    /// Calls `work(kernel, tile)` for each of `kernels`, building the inputs' tiles once.
    fn with_tiles(
        &self,
        (rows, columns): (Range<usize>, Range<usize>),
        kernels: Range<usize>,
        mut work: impl FnMut(usize, MatRef<'_, f64>),
    ) -> Result<()> {
        let spare = || self.spare.lock().expect("no holder panics");
        let mut room = spare().pop().unwrap_or_default();
        let (height, width) = (HEIGHT.min(self.shape().0), WIDTH.min(self.shape().1));
        room.resize_with(self.inputs.len() + 1, || Mat::zeros(height, width));
        let mut tiles: Vec<_> =
            room.iter_mut().map(|tile| tile.get_mut(..rows.len(), ..columns.len())).collect();
        let mut out = tiles.pop().expect("there is one for the kernel");
        for (input, tile) in tiles.iter_mut().enumerate() {
            if kernels.clone().flat_map(|k| self.terms(k)).any(|(_, f)| f.contains(&(input as u32)))
            {
                self.centred_input(input, rows.clone(), columns.clone(), tile.rb_mut())?;
            }
        }
        for kernel in kernels {
            expand(&tiles, &self.terms(kernel).collect::<Vec<_>>(), out.rb_mut());
            self.weigh(&rows, &columns, out.rb_mut());
            work(kernel, out.as_ref());
        }
        spare().push(room);
        Ok(())
    }

    fn weigh(&self, rows: &Range<usize>, columns: &Range<usize>, mut tile: MatMut<'_, f64>) {
        let (Some(left), Some(right)) = (self.network.roots.first(), self.network.roots.last())
        else {
            return;
        };
        for (j, own) in right.iter().skip(columns.start).take(columns.len()).enumerate() {
            let other = |i: usize| left.get(rows.start + i).unwrap_or(&1.0);
            column_mut(tile.rb_mut(), j)
                .iter_mut()
                .enumerate()
                .for_each(|(i, x)| *x *= own * other(i));
        }
    }

    /// The weights and factors of the monomials in a kernel.
    fn terms(&self, kernel: usize) -> impl Iterator<Item = (f64, &[u32])> {
        let weights = column(self.network.weights, kernel).iter().copied();
        weights.zip(self.network.monomials.iter().map(Vec::as_slice)).filter(|term| term.0 != 0.0)
    }

    fn centred_input(
        &self,
        input: usize,
        down: Range<usize>,
        across: Range<usize>,
        mut out: MatMut<'_, f64>,
    ) -> Result<()> {
        match &self.inputs[input] {
            Opened::Genetic(pairs) => {
                pairs.tile(down.clone(), across.clone(), out.rb_mut(), self.monitor)?;
            }
            Opened::Ready { matrix, rows, columns } => {
                copy_tile(*matrix, &rows[down.clone()], &columns[across.clone()], out.rb_mut());
            }
        }
        let [left, right] = self.offsets().map(|offsets| column(offsets, input));
        vectorised(
            #[inline(always)]
            || {
                for (j, shift) in right[across].iter().enumerate() {
                    let out = column_mut(out.rb_mut(), j);
                    out.iter_mut().zip(&left[down.clone()]).for_each(|(x, own)| *x -= own + shift);
                }
            },
        );
        Ok(())
    }

    /// Writes the rows of a kernel that begin at `first`.
    pub fn fill(
        &self,
        kernel: usize,
        first: usize,
        part: Part,
        out: MatMut<'_, f64>,
    ) -> Result<()> {
        for_each_tile(out, part, (HEIGHT, WIDTH), self.monitor, |rows, columns, mut out| {
            let rows = first + rows.start..first + rows.end;
            self.with_tiles((rows, columns), kernel..kernel + 1, |_, tile| out.copy_from(tile))
        })
    }

    /// The lower triangle of every kernel of a network with one side.
    pub fn kernels(&self) -> Result<Kernels<'a>> {
        let (n, _) = self.shape();
        let mut kernels = Vec::new();
        for kernel in 0..self.network.weights.ncols() {
            kernels.push(match self.unchanged(kernel) {
                Some(matrix) => Held::Borrowed(matrix),
                None => {
                    let mut out = Dense::zeros(n, n)?;
                    self.fill(kernel, 0, Part::Lower, out.as_mut())?;
                    Held::Built(out)
                }
            });
        }
        Ok(Kernels(kernels))
    }

    fn unchanged(&self, kernel: usize) -> Option<MatRef<'a, f64>> {
        let [(1.0, &[input])] = self.terms(kernel).collect::<Vec<_>>()[..] else { return None };
        let Opened::Ready { matrix, rows, .. } = self.inputs[input as usize] else { return None };
        let uncentred = self.offsets()[0].col(input as usize).norm_max() == 0.0;
        let unweighted = self.network.roots.iter().all(|roots| roots.is_empty());
        let block = consecutive(rows).filter(|_| uncentred && unweighted && matrix.nrows() > 0)?;
        Some(matrix.get(block.clone(), block))
    }

    /// A column for each kernel, of a network with one side.
    pub fn diagonals(&self) -> Result<Mat<f64>> {
        let count = self.network.weights.ncols();
        let mut out = Mat::zeros(self.shape().0, count);
        for_each_tile(
            out.as_mut(),
            Part::Whole,
            (16, count),
            self.monitor,
            |rows, all, mut out| {
                self.with_tiles((rows.clone(), rows), all, |kernel, tile| {
                    out.rb_mut().col_mut(kernel).copy_from(tile.diagonal().column_vector());
                })
            },
        )?;
        Ok(out)
    }

    /// `[K_1 b, K_2 b, ...]` in one pass, which visits only the lower tiles if it is symmetric.
    pub fn multiply(&self, b: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let ((height, width), count) = (self.shape(), self.network.weights.ncols());
        let mut out = memory::zeros(height, count * b.ncols())?;
        for columns in pieces(0..width, WIDTH) {
            let first = if self.is_symmetric() { columns.start } else { 0 };
            let (shape, reflections) = ((HEIGHT, out.ncols()), Mutex::new(Vec::new()));
            let below = out.get_mut(first.., ..);
            for_each_tile(below, Part::Whole, shape, self.monitor, |at, _, out| {
                let rows = first + at.start..first + at.end;
                let reflection = self.multiply_tile((rows, columns.clone()), b, out)?;
                let mut reflections = reflections.lock().expect("no holder panics");
                reflections.extend(reflection.map(|reflection| (at.start, reflection)));
                Ok(())
            })?;
            let mut reflections = reflections.into_inner().expect("no holder panics");
            reflections.sort_by_key(|(start, _)| *start);
            for (_, reflection) in reflections {
                let mut out = out.get_mut(columns.clone(), ..);
                out += reflection;
            }
        }
        Ok(out)
    }

    /// Adds one tile's share of the product, and gives that of its mirror image if it has one.
    fn multiply_tile(
        &self,
        (rows, columns): (Range<usize>, Range<usize>),
        b: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
    ) -> Result<Option<Mat<f64>>> {
        let add = |out: MatMut<'_, f64>, kernel, tile: MatRef<'_, f64>, inner: &Range<usize>| {
            let out = out.subcols_mut(kernel * b.ncols(), b.ncols());
            matmul(out, Accum::Add, tile, b.get(inner.clone(), ..), 1.0, Par::Seq);
        };
        let reflects = self.is_symmetric() && rows.start >= columns.end;
        let mut reflection = reflects.then(|| Mat::zeros(columns.len(), out.ncols()));
        let kernels = 0..self.network.weights.ncols();
        self.with_tiles((rows.clone(), columns.clone()), kernels, |kernel, tile| {
            add(out.rb_mut(), kernel, tile, &columns);
            if let Some(reflection) = &mut reflection {
                add(reflection.as_mut(), kernel, tile.transpose(), &rows);
            }
        })?;
        Ok(reflection)
    }
}

fn consecutive(rows: &[u32]) -> Option<Range<usize>> {
    let first = *rows.first()? as usize;
    rows.windows(2).all(|pair| pair[0] + 1 == pair[1]).then_some(first..first + rows.len())
}

fn copy_tile(matrix: MatRef<'_, f64>, rows: &[u32], columns: &[u32], mut out: MatMut<'_, f64>) {
    let run = consecutive(rows);
    for (at, &j) in columns.iter().enumerate() {
        let (values, out) = (|| column(matrix, j as usize), column_mut(out.rb_mut(), at));
        match &run {
            _ if matrix.nrows() == 0 => {
                out.iter_mut().zip(rows).for_each(|(out, &i)| *out = f64::from(i == j))
            }
            Some(run) => out.copy_from_slice(&values()[run.clone()]),
            None => {
                let values = values();
                out.iter_mut().zip(rows).for_each(|(out, &i)| *out = values[i as usize]);
            }
        }
    }
}

/// Writes the weighted sum of elementwise products of `inputs`.
fn expand(inputs: &[MatMut<'_, f64>], terms: &[(f64, &[u32])], mut out: MatMut<'_, f64>) {
    let term = &mut [0.0; HEIGHT][..out.nrows()];
    vectorised(
        #[inline(always)]
        || {
            for j in 0..out.ncols() {
                let out = column_mut(out.rb_mut(), j);
                out.fill(0.0);
                for &(weight, factors) in terms {
                    term.fill(weight);
                    for &factor in factors {
                        let values = column(inputs[factor as usize].as_ref(), j);
                        term.iter_mut().zip(values).for_each(|(term, x)| *term *= x);
                    }
                    out.iter_mut().zip(&*term).for_each(|(out, term)| *out += term);
                }
            }
        },
    );
}
