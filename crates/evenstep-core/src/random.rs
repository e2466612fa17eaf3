//! Random numbers from a counter, so that no order of work can change them.
//!
//! The generator is SplitMix64. Its state starts as a hash of a seed, a stream and a sample's
//! number, so any sample can be drawn without drawing those before it.
//!
//! A word of 64 bits travels as the double with those bits, so that a tape can draw numbers too.

use crate::elementary::{cos, log};
use crate::real::{INTEGER_OFFSET, Real};

/// 2⁶⁴ over the golden ratio.
const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

/// The constant with these bits. `any` only says which kind of number is wanted.
fn word<R: Real>(any: R, bits: u64) -> R {
    any.constant(f64::from_bits(bits))
}

/// The wrapping product. AVX2 multiplies only halves of words.
fn wrapping_product<R: Real>(x: R, factor: u64) -> R {
    let low = word(x, factor);
    let high = word(x, factor >> 32);
    let crossed = x.shift_right(32).multiply_halves(low).add_words(x.multiply_halves(high));
    x.multiply_halves(low).add_words(crossed.shift_left(32))
}

/// The finaliser of SplitMix64 (Steele, Lea and Flood, 2014), with Stafford's constants.
fn mix<R: Real>(x: R) -> R {
    let x = wrapping_product(x.bit_xor(x.shift_right(30)), 0xbf58_476d_1ce4_e5b9);
    let x = wrapping_product(x.bit_xor(x.shift_right(27)), 0x94d0_49bb_1331_11eb);
    x.bit_xor(x.shift_right(31))
}

/// The draws of one sample of one stream.
#[derive(Clone, Debug)]
pub struct Random<R = f64>(R);

impl Random {
    pub fn new(seed: u64, stream: u64, sample: u64) -> Random {
        Random::from_words([seed, stream, sample].map(f64::from_bits))
    }
}

impl<R: Real> Random<R> {
    /// As [`Random::new`], where `seed` and `sample` are whole numbers below 2⁵².
    pub fn counted(seed: R, stream: u64, sample: R) -> Random<R> {
        Random::counted_in(seed, word(seed, stream), sample)
    }

    /// Likewise, where the `stream` is a word.
    pub(crate) fn counted_in(seed: R, stream: R, sample: R) -> Random<R> {
        let offset = seed.constant(INTEGER_OFFSET);
        let whole = |number: R| (number + offset).bit_xor(offset);
        Random::from_words([whole(seed), stream, whole(sample)])
    }

    fn from_words(words: [R; 3]) -> Random<R> {
        let absorb = |state: R, next: R| mix(state.add_words(word(next, INCREMENT)).bit_xor(next));
        Random(words.into_iter().fold(word(words[0], 0), absorb))
    }

    /// Uniform between 0 and 1, and never either.
    pub fn uniform(&mut self) -> R {
        self.0 = self.0.add_words(word(self.0, INCREMENT));
        let from_one_to_two = mix(self.0).shift_right(12).bit_or(self.0.constant(1.0));
        from_one_to_two - self.0.constant(1f64.next_down())
    }

    /// With mean 0 and variance 1, by Box and Muller's transform.
    pub fn normal(&mut self) -> R {
        let radius = (self.0.constant(-2.0) * log(self.uniform())).sqrt();
        radius * cos(self.0.constant(std::f64::consts::TAU) * self.uniform())
    }
}
