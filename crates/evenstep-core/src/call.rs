//! The functions that are long lists of primitive operations, as data.
//!
//! A kernel has them written out. Exported C calls them by name, so that it is short and can be read.

use crate::elementary::{Function, cos, exp, log, sin};
use crate::random::Random;
use crate::real::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Sin,
    Cos,
    Exp,
    Log,
    Elementary(Function),
    /// The first draw of [`Random::counted`]. The arguments are the seed, the stream's bits and the sample.
    Normal,
    Uniform,
}

impl Call {
    pub fn arity(self) -> usize {
        use Function::{Atan2, Hypot, Mod, Pow};
        match self {
            Call::Normal | Call::Uniform => 3,
            Call::Elementary(Atan2 | Hypot | Pow | Mod) => 2,
            _ => 1,
        }
    }

    /// Its value, for a function of one or two arguments.
    #[inline(always)]
    pub fn of<R: Real>(self, a: R, b: R) -> R {
        R::call(self, [a, b, b])
    }

    /// Its value, for a draw.
    #[inline(always)]
    pub fn draw<R: Real>(self, seed: R, stream: u64, sample: R) -> R {
        R::call(self, [seed, seed.constant(f64::from_bits(stream)), sample])
    }

    /// In primitive operations. It ignores the arguments past its arity.
    #[inline(always)]
    pub fn written_out<R: Real>(self, [a, b, c]: [R; 3]) -> R {
        match self {
            Call::Sin => sin(a),
            Call::Cos => cos(a),
            Call::Exp => exp(a),
            Call::Log => log(a),
            Call::Elementary(function) => function.evaluate(a, b),
            Call::Normal => Random::counted_in(a, b, c).normal(),
            Call::Uniform => Random::counted_in(a, b, c).uniform(),
        }
    }
}
