//! Moves eight bodies along their Kepler orbits, whether those are ellipses or hyperbolas.
//!
//! It uses universal variables (Danby, "Fundamentals of Celestial Mechanics", section 6.9), in the
//! notation of Rein and Tamayo (2015). With η = x·v, β = 2μ/r − v² and ζ = μ − βr at the start, the
//! time to reach the universal anomaly X is r·X + η·G₂ + ζ·G₃. There Gₙ = Xⁿ·cₙ(βX²), and cₙ is
//! Stumpff's function.

use crate::simd::{Triple, Vector, Whole};

/// The series below are complete to rounding where |βX²| is under this. On an ellipse, that is a
/// change of one radian in the eccentric anomaly.
const SERIES_RANGE: f64 = 1.0;
const SERIES_TERMS: usize = 9;
/// Halley's method cubes the error, so after a relative change this small, only rounding is left.
const CONVERGED: f64 = 4e-6;
const MOST_ITERATIONS: usize = 6;
/// Enough for some hundred orbits in one drift.
const MOST_TRIES: usize = 4096;

/// The coefficients of cₙ(z) = 1/n! − z/(n+2)! + z²/(n+4)! − …
const fn stumpff_series(n: usize) -> [f64; SERIES_TERMS] {
    let mut series = [0.0; SERIES_TERMS];
    let mut factorial = 1.0;
    let mut factor = 1;
    let mut term = 0;
    while term < SERIES_TERMS {
        while factor <= n + 2 * term {
            factorial *= factor as f64;
            factor += 1;
        }
        series[term] = if term % 2 == 0 { 1.0 } else { -1.0 } / factorial;
        term += 1;
    }
    series
}

/// The even and the odd terms are summed apart, which halves the chain of operations.
#[inline(always)]
fn polynomial<S: Whole>(simd: S, series: [f64; SERIES_TERMS], z: Vector<S>) -> Vector<S> {
    let square = z * z;
    let mut even = simd.splat(series[8]);
    let mut odd = simd.splat(series[7]);
    for term in [6, 4, 2] {
        even = simd.splat(series[term]).plus(square, even);
        odd = simd.splat(series[term - 1]).plus(square, odd);
    }
    simd.splat(series[0]).plus(z, odd.plus(z, even))
}

/// The anomaly after the time r·u, where `eta` and `zeta` are divided by r. It reverts the series
/// u = X + η·X²/2 + ζ·X³/6 − βη·X⁴/24 − βζ·X⁵/120 (Abramowitz and Stegun, 3.6.25). One iteration
/// from there is enough for a drift of 1/14 of an orbit of eccentricity 0.05, or 1/30 of one of 0.2. A
/// cubic guess reaches only a quarter as far.
#[inline(always)]
fn first_guess<S: Whole>(
    simd: S,
    u: Vector<S>,
    eta: Vector<S>,
    zeta: Vector<S>,
    beta: Vector<S>,
) -> Vector<S> {
    // Each coefficient takes its own power of u with it.
    let square = u * u;
    let a = (simd.splat(0.5) * eta) * u;
    let b = (simd.splat(1.0 / 6.0) * square) * zeta;
    let z = square * beta;
    let a2 = a * a;

    let third = a2 + a2 - b;
    let fourth = a * (simd.splat(5.0) * (b - a2)).plus(simd.splat(1.0 / 12.0), z);
    let with_a2 = (simd.splat(14.0) * a2).minus(simd.splat(21.0), b).minus(simd.splat(0.5), z);
    let with_b = (simd.splat(3.0) * b).plus(simd.splat(1.0 / 20.0), z);
    let fifth = (a2 * with_a2).plus(b, with_b);
    u.plus(u, (third - a) + fourth + fifth)
}

/// Positions and velocities relative to the centres of attraction.
#[derive(Clone, Copy)]
pub struct Orbits<S: Whole> {
    pub x: Triple<S>,
    pub v: Triple<S>,
}

impl<S: Whole> Orbits<S> {
    /// After the time `dt`, under the gravitational parameters `mu`. `None` if a value is not finite, or
    /// the time is too long to follow.
    #[inline(always)]
    pub fn after(mut self, simd: S, mu: Vector<S>, dt: f64) -> Option<Orbits<S>> {
        // The motion is exact, so an arc that is too long for one solve may be taken in pieces.
        let mut left = dt;
        let mut piece = dt;
        for _ in 0..MOST_TRIES {
            match self.after_short_arc(simd, mu, piece) {
                Some(moved) if piece == left => return Some(moved),
                Some(moved) => {
                    self = moved;
                    left -= piece;
                    piece = if 2.0 * piece < left { 2.0 * piece } else { left };
                }
                None => piece *= 0.5,
            }
        }
        None
    }

    #[inline(always)]
    fn after_short_arc(self, simd: S, mu: Vector<S>, dt: f64) -> Option<Orbits<S>> {
        let Orbits { x, v } = self;
        let one = simd.splat(1.0);
        let half = simd.splat(0.5);
        let dt = simd.splat(dt);
        let r = x.dot(x).sqrt();
        let inverse_r = one / r;
        let eta = x.dot(v);
        let beta = (mu + mu) * inverse_r - v.dot(v);
        let zeta = mu.minus(beta, r);

        let u = dt * inverse_r;
        let mut anomaly = first_guess(simd, u, eta * inverse_r, zeta * inverse_r, beta);

        for _ in 0..MOST_ITERATIONS {
            let square = anomaly * anomaly;
            let z = beta * square;
            let g2 = square * polynomial(simd, const { stumpff_series(2) }, z);
            let g3 = (square * anomaly) * polynomial(simd, const { stumpff_series(3) }, z);
            let g1 = anomaly.minus(beta, g3);
            let g0 = one.minus(beta, g2);

            // One step of Halley's method on the time. Its slope is the distance.
            let shortfall = dt.minus(r, anomaly).minus(eta, g2).minus(zeta, g3);
            let slope = r.plus(eta, g1).plus(zeta, g2);
            let curvature = (eta * g0).plus(zeta, g1);
            let change = shortfall * slope / (slope * slope).plus(half * shortfall, curvature);
            anomaly = anomaly + change;

            // The least double lets a drift of no length converge.
            let allowed =
                simd.splat(f64::MIN_POSITIVE).plus(simd.splat(CONVERGED * CONVERGED), square);
            let is_converged = (change * change).less(allowed);
            let is_in_range = (z * z).less(simd.splat(SERIES_RANGE * SERIES_RANGE));
            if (is_converged & is_in_range) != u8::MAX {
                continue;
            }

            // Each G is the derivative of the next, which carries them over the last change.
            let half_change = half * change;
            let g3 = g3.plus(change, g2.plus(half_change, g1));
            let g2 = g2.plus(change, g1.plus(half_change, g0));
            let g1 = g1.plus(change, g0.minus(half_change, beta * g1));

            // Gauss's functions f and g, and their rates. Leaving out their 1 rounds the state only once.
            let pull = (simd.splat(0.0) - mu) / r.plus(eta, g1).plus(zeta, g2);
            let f = (simd.splat(0.0) - mu * inverse_r) * g2;
            let g = dt.minus(mu, g3);
            let f_rate = pull * (inverse_r * g1);
            let g_rate = pull * g2;
            let x_change = x.times(f).plus(g, v);
            let v_change = x.times(f_rate).plus(g_rate, v);
            return Some(Orbits { x: x.plus(one, x_change), v: v.plus(one, v_change) });
        }
        None
    }
}
