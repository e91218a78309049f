//! Eight numbers that move together: one vector register where the processor has it.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Deref, DerefMut, Div, Mul, Sub};

use faer::c64;

use super::{dot, vectorised};

/// Doubles in the widest vector register, and in a cache line.
pub const LANES: usize = 8;

/// One entry of a vector, or of eight vectors side by side.
pub trait Value:
    bytemuck::Pod
    + Default
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Mul<f64, Output = Self>
{
    /// `self / other`, and zero where `other` is zero.
    fn ratio(self, other: Self) -> Self;
    fn largest(self) -> f64;
    fn inner(a: &[Self], b: &[Self]) -> Self;
    fn weighted_sum(x: &[Self], weights: &[f64]) -> Self;
}

impl Value for f64 {
    fn ratio(self, other: Self) -> Self {
        if other == 0.0 { 0.0 } else { self / other }
    }

    fn largest(self) -> f64 {
        self
    }

    fn inner(a: &[Self], b: &[Self]) -> Self {
        dot(a, b)
    }

    fn weighted_sum(x: &[Self], weights: &[f64]) -> Self {
        dot(x, weights)
    }
}

/// With an array here, the compiler tracks eight scalars and often fails to join them again.
/// The vector type only describes the layout: it asks nothing of the processor.
#[cfg(target_arch = "x86_64")]
type Register = std::arch::x86_64::__m512d;
#[cfg(not(target_arch = "x86_64"))]
type Register = [f64; LANES];

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Lanes(Register);

// SAFETY: eight doubles fill the 64 bytes without padding, and any bits make a double.
unsafe impl bytemuck::Zeroable for Lanes {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Lanes {}

impl Default for Lanes {
    #[inline(always)]
    fn default() -> Self {
        Self::splat(0.0)
    }
}

impl Deref for Lanes {
    type Target = [f64; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        bytemuck::cast_ref(self)
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        bytemuck::cast_mut(self)
    }
}

impl Lanes {
    #[inline(always)]
    pub fn new(values: [f64; LANES]) -> Self {
        bytemuck::cast(values)
    }

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self::new([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut lane: impl FnMut(usize) -> f64) -> Self {
        Self::new([lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), lane(7)])
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let [a, b, c, d, e, f, g, h] = *self;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}

impl Value for Lanes {
    fn ratio(self, other: Self) -> Self {
        Self::from_fn(|lane| self[lane].ratio(other[lane]))
    }

    fn largest(self) -> f64 {
        self.into_iter().fold(f64::MIN, f64::max)
    }

    fn inner(a: &[Self], b: &[Self]) -> Self {
        sum_of_products(a, b)
    }

    fn weighted_sum(x: &[Self], weights: &[f64]) -> Self {
        sum_of_products(x, weights)
    }
}

fn sum_of_products<T: Copy>(a: &[Lanes], b: &[T]) -> Lanes
where
    Lanes: Mul<T, Output = Lanes>,
{
    vectorised(
        #[inline(always)]
        || {
            let mut sum = Lanes::default();
            for (&a, &b) in a.iter().zip(b) {
                sum += a * b;
            }
            sum
        },
    )
}

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(#[inline(always)] |lane| self[lane].$method(other[lane]))
            }
        }
    )*};
}
lanewise!(Add add, Sub sub, Mul mul, Div div);

impl Mul<f64> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: f64) -> Self {
        self * Self::splat(scale)
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[cfg(target_arch = "x86_64")]
type HalfRegister = std::arch::x86_64::__m256;
#[cfg(not(target_arch = "x86_64"))]
type HalfRegister = [f32; LANES];

/// [`Lanes`] in single precision, for sums.
#[derive(Clone, Copy)]
pub struct Singles(HalfRegister);

impl Singles {
    #[inline(always)]
    fn values(self) -> [f32; LANES] {
        bytemuck::cast(self.0)
    }
}

impl Default for Singles {
    #[inline(always)]
    fn default() -> Self {
        Self(bytemuck::Zeroable::zeroed())
    }
}

impl Add for Singles {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (a, b) = (self.values(), other.values());
        Self(bytemuck::cast::<[f32; LANES], _>(from_fn(
            #[inline(always)]
            |lane| a[lane] + b[lane],
        )))
    }
}

impl From<Lanes> for Singles {
    fn from(lanes: Lanes) -> Self {
        Self(bytemuck::cast(lanes.map(|x| x as f32)))
    }
}

impl From<Singles> for Lanes {
    fn from(singles: Singles) -> Self {
        Self::new(singles.values().map(f64::from))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ComplexLanes {
    pub re: Lanes,
    pub im: Lanes,
}

impl ComplexLanes {
    #[inline(always)]
    pub fn real(value: f64) -> Self {
        Self { re: Lanes::splat(value), im: Lanes::default() }
    }

    pub fn from_array(values: [c64; LANES]) -> Self {
        Self { re: Lanes::new(values.map(|z| z.re)), im: Lanes::new(values.map(|z| z.im)) }
    }

    pub fn to_array(self) -> [c64; LANES] {
        from_fn(|lane| c64::new(self.re[lane], self.im[lane]))
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        let scale = Lanes::splat(1.0) / (self.re * self.re + self.im * self.im);
        Self { re: self.re * scale, im: self.im * scale * -1.0 }
    }
}

impl Add for ComplexLanes {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for ComplexLanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for ComplexLanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re * other.re - self.im * other.im,
            im: self.re * other.im + self.im * other.re,
        }
    }
}

impl Mul<f64> for ComplexLanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: f64) -> Self {
        Self { re: self.re * scale, im: self.im * scale }
    }
}
