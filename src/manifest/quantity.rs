//! Kubernetes quantities, exactly: thousandths in an integer, rounded up as the API server rounds them.

use std::ops::{Add, AddAssign, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Quantity(i128);

/// Far above any machine, and low enough that no sum or product of counts overflows.
const MOST_MILLIS: i128 = 10_i128.pow(27);
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

impl Quantity {
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const ONE: Self = Self(1000);

    pub(crate) fn from_millis(millis: i128) -> Self {
        Self(millis.clamp(-MOST_MILLIS, MOST_MILLIS))
    }

    pub(crate) fn from_units(units: i128) -> Self {
        Self::from_millis(units.saturating_mul(1000))
    }

    pub(crate) fn millis(self) -> i128 {
        self.0
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number = unsigned
            .split(|next: char| !next.is_ascii_digit() && next != '.')
            .next()?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') {
            return None;
        }
        let (kibi_steps, exponent) = scale(&unsigned[number.len()..])?;
        // Least significant first, so that carries grow at the end.
        let mut digits: Vec<u32> = whole
            .bytes()
            .chain(fraction.bytes())
            .rev()
            .map(|digit| u32::from(digit - b'0'))
            .collect();
        for _ in 0..kibi_steps {
            digits.extend([0; 4]);
            digits.iter_mut().fold(0, |carry, digit| {
                let product = *digit * 1024 + carry;
                *digit = product % 10;
                product / 10
            });
        }
        let shift = i64::from(exponent) + 3 - fraction.len() as i64;
        let (dropped, kept) = digits.split_at(((-shift).max(0) as usize).min(digits.len()));
        let zeros = std::iter::repeat_n(&0, shift.clamp(0, 30) as usize);
        let millis = kept.iter().rev().chain(zeros).fold(0, |sum, &digit| {
            (sum * 10 + i128::from(digit)).min(MOST_MILLIS)
        });
        let millis = millis + i128::from(dropped.iter().any(|&digit| digit != 0));
        Some(Self::from_millis(if text.starts_with('-') {
            -millis
        } else {
            millis
        }))
    }

    pub(crate) fn is_whole(self) -> bool {
        self.0 % 1000 == 0
    }

    /// The scheduler counts CPU in thousandths, and everything else in whole units.
    pub(crate) fn as_scheduled(self, resource: &str) -> Self {
        if resource == "cpu" {
            self
        } else {
            Self::from_units((self.0 + 999).div_euclid(1000))
        }
    }

    pub(crate) fn times(self, count: u64) -> Self {
        Self::from_millis(self.0.saturating_mul(count.into()))
    }

    /// How many of `each` this holds.
    pub(crate) fn holds(self, each: Self) -> u64 {
        self.0
            .max(0)
            .checked_div(each.0)
            .map_or(u64::MAX, |count| count.try_into().unwrap_or(u64::MAX))
    }

    /// The shortest exact spelling that suits the resource.
    pub(crate) fn show(self, resource: &str) -> String {
        if !self.is_whole() {
            return format!("{}m", self.0);
        }
        let units = self.0 / 1000;
        let mut spellings = vec![units.to_string()];
        if super::resources::is_bytes(resource) && units != 0 {
            for (base, suffixes) in [(1024_i128, &BINARY[..]), (1000, &DECIMAL[4..])] {
                let steps = (1..).map(|power| base.pow(power));
                let exact = suffixes
                    .iter()
                    .zip(steps)
                    .filter(|(_, step)| units % step == 0);
                spellings.extend(exact.map(|(suffix, step)| format!("{}{suffix}", units / step)));
            }
        }
        spellings
            .into_iter()
            .min_by_key(String::len)
            .unwrap_or_default()
    }
}

/// A suffix as a number of factors of 1024 and a power of ten.
fn scale(suffix: &str) -> Option<(usize, i32)> {
    if let Some(index) = BINARY.iter().position(|&known| known == suffix) {
        return Some((index + 1, 0));
    }
    match DECIMAL.iter().position(|&known| known == suffix) {
        Some(index) => Some((0, index as i32 * 3 - 9)),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_millis(self.0 + other.0)
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_millis(self.0 - other.0)
    }
}

impl std::iter::Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(text: &str) -> Option<i128> {
        Quantity::parse(text).map(Quantity::millis)
    }

    #[test]
    fn reads_what_the_api_server_reads() {
        for (text, expected) in [
            (".5", 500),
            ("+1.5Gi", 1_610_612_736_000),
            ("1930001u", 1931),
            ("1.Ki", 1_024_000),
            ("1e-1", 100),
            ("1E", 10_i128.pow(21)),
            (" 1", 1000),
            ("Gi", 0),
            ("-1", -1000),
            ("1e-999", 1),
            ("1e999", MOST_MILLIS),
            ("9999999Ei", MOST_MILLIS),
        ] {
            assert_eq!(millis(text), Some(expected), "{text}");
        }
        for text in [
            "",
            "1K",
            "1GB",
            "1 Gi",
            "1e1Mi",
            "1.2.3",
            "1,5",
            "1e",
            "1e99999999999",
        ] {
            assert_eq!(millis(text), None, "{text}");
        }
    }

    #[test]
    fn agrees_with_fractions_and_survives_printing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let units = [
            ("n", 1, 1_000_000_000),
            ("m", 1, 1000),
            ("", 1, 1),
            ("M", 1_000_000, 1),
            ("Gi", 1 << 30, 1),
            ("e-2", 1, 100),
        ];
        for _ in 0..5000 {
            let whole = rng.u128(0..100_000);
            let fraction = rng.u128(0..10_000);
            let (suffix, numerator, denominator) = units[rng.usize(..units.len())];
            let expected =
                ((whole * 10_000 + fraction) * numerator * 1000).div_ceil(denominator * 10_000);
            let quantity = Quantity::parse(&format!("{whole}.{fraction:04}{suffix}")).unwrap();
            assert_eq!(
                quantity.millis() as u128,
                expected,
                "{whole}.{fraction:04}{suffix}"
            );
            assert_eq!(Quantity::parse(&quantity.show("memory")), Some(quantity));
        }
    }
}
