//! A size in bytes.

use core::fmt;
use core::iter::Sum;
use core::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

/// A size in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Bytes(pub usize);

impl Bytes {
    /// No bytes.
    pub const ZERO: Self = Self(0);
    /// One machine word: the size of a header and of a full slot.
    pub const WORD: Self = Self(size_of::<usize>());
    /// More than any address space holds.
    pub const MAX: Self = Self(usize::MAX);

    /// `count` kibibytes, saturating.
    pub const fn kib(count: usize) -> Self {
        Self(count.saturating_mul(1 << 10))
    }

    /// `count` mebibytes, saturating.
    pub const fn mib(count: usize) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// `count` machine words.
    #[inline]
    pub const fn words(count: usize) -> Self {
        Self(count * Self::WORD.0)
    }

    /// Rounds up to a multiple of `unit`, a power of two.
    #[inline]
    pub const fn align_up(self, unit: Self) -> Self {
        Self((self.0 + (unit.0 - 1)) & !(unit.0 - 1))
    }

    /// The difference, or zero if `other` is larger.
    #[inline]
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The sum, or [`Bytes::MAX`] if that overflows.
    #[inline]
    pub const fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// `percent` hundredths of this size, saturating.
    pub const fn percent(self, percent: usize) -> Self {
        Self((self.0 / 100).saturating_mul(percent).saturating_add(self.0 % 100 * percent / 100))
    }
}

impl Add for Bytes {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Bytes {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl AddAssign for Bytes {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl SubAssign for Bytes {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        self.0 -= other.0;
    }
}

impl Mul<usize> for Bytes {
    type Output = Self;
    #[inline]
    fn mul(self, factor: usize) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<usize> for Bytes {
    type Output = Self;
    #[inline]
    fn div(self, divisor: usize) -> Self {
        Self(self.0 / divisor)
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}

impl Bytes {
    /// Prints a sum over time, which may exceed the address space, as a size.
    pub(crate) fn display(total: u64) -> impl fmt::Display {
        Volume(total)
    }
}

/// In the largest binary unit that fits, to one decimal: `1.5 MiB`. A width aligns it right.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Volume(self.0 as u64).fmt(f)
    }
}

struct Volume(u64);

impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let width = f.width().unwrap_or(0);
        let before = |suffix: &str| width.saturating_sub(suffix.len());
        let Some(power) = (self.0.checked_ilog2().unwrap_or(0) / 10).checked_sub(1) else {
            return write!(f, "{:1$} B", self.0, before(" B"));
        };
        let scaled = self.0 >> (10 * power);
        let (whole, tenths, width) = (scaled / 1024, scaled % 1024 * 10 / 1024, before(".0 KiB"));
        write!(f, "{whole:width$}.{tenths} {}", UNITS[power as usize])
    }
}
