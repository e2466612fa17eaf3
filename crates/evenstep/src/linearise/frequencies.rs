//! Chooses the frequencies at which a response is sampled, closely enough to draw it and to find
//! its crossovers.

use evenstep_core::maths;

use crate::linear_algebra::{Complex, modulus};

/// How many frequencies a decade has, before any are added where a response turns quickly.
const PER_DECADE: f64 = 25.0;
/// Two neighbouring responses are close if they differ by less than this part of the lesser.
const CLOSE: f64 = 0.1;
const MAX_FREQUENCIES: usize = 5000;
/// No two frequencies are nearer than this part of them.
const RESOLUTION: f64 = 1e-7;

/// A response at one frequency, in radians a second.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub frequency: f64,
    pub response: Complex,
}

/// Samples a response from so many `decades` below the slowest of the `modes` to as many above the fastest,
/// or up to the `highest` frequency. Each resonance gets samples of its own, and more are added
/// wherever two neighbours differ much.
pub fn sample_response(
    modes: &[Complex],
    decades: f64,
    highest: Option<f64>,
    respond: impl Fn(f64) -> Complex,
) -> Vec<Sample> {
    let margin = maths::pow(10.0, decades);
    let speeds = || modes.iter().map(|&mode| modulus(mode));
    let high = highest.unwrap_or_else(|| margin * speeds().reduce(f64::max).unwrap_or(1.0));
    let low = speeds().fold(high / margin, f64::min) / margin;
    let count = (PER_DECADE * maths::log10(high / low)).ceil();
    let spaced =
        (0..count as u32).map(|place| low * maths::pow(high / low, f64::from(place) / count));
    let around = |mode: &Complex| {
        let width = mode.re.abs().max(RESOLUTION * mode.im);
        let centre = mode.im;
        [-2.0, -0.5, 0.5, 2.0].map(move |widths| centre + widths * width)
    };
    let resonances = modes.iter().filter(|mode| mode.im > 5.0 * mode.re.abs()).flat_map(around);
    let mut frequencies =
        Vec::from_iter(spaced.chain(resonances.filter(|&it| it < high)).chain([high]));
    frequencies.sort_by(f64::total_cmp);

    let sample = |frequency| Sample { frequency, response: respond(frequency) };
    let mut samples = Vec::from_iter(frequencies.into_iter().map(sample));
    loop {
        let are_apart = |pair: &&[Sample]| {
            let least = modulus(pair[0].response).min(modulus(pair[1].response));
            modulus(pair[1].response - pair[0].response) > CLOSE * least
                && pair[1].frequency > (1.0 + RESOLUTION) * pair[0].frequency
        };
        let middles = samples
            .windows(2)
            .filter(are_apart)
            .map(|it| (it[0].frequency * it[1].frequency).sqrt());
        let middles = Vec::from_iter(middles);
        if middles.is_empty() || samples.len() + middles.len() > MAX_FREQUENCIES {
            return samples;
        }
        samples.extend(middles.into_iter().map(sample));
        samples.sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
    }
}
