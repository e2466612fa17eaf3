//! The coefficients of every method.
//!
//! A method is only data: a [`Scheme`] names one of the loops in `explicit` and `implicit`, and
//! gives it a table. So a new method of a known kind needs no new code.

/// Which loop runs a method, and with what table.
#[derive(Clone, Copy, Debug)]
pub enum Scheme {
    Splitting(Splitting),
    Explicit(ExplicitTable),
    Implicit(&'static ImplicitTable),
    /// Backward Euler on the velocities alone, then a drift.
    ImplicitKick,
}

/// Kick, drift, kick, …, kick, as fractions of the step. Kicks of zero are left out.
#[derive(Clone, Copy, Debug)]
pub struct Splitting {
    pub kicks: &'static [f64],
    pub drifts: &'static [f64],
}

/// A Butcher tableau.
#[derive(Clone, Copy, Debug)]
pub struct ExplicitTable {
    /// Each stage's row has an entry for each stage before it.
    pub matrix: &'static [&'static [f64]],
    pub nodes: &'static [f64],
    /// All are over `divisor`.
    pub weights: &'static [f64],
    pub divisor: f64,
}

impl ExplicitTable {
    /// How many stages' rates must be kept at once. One is enough if each stage reads only the one before.
    pub fn kept_stages(&self) -> usize {
        let reads_earlier = |row: &&[f64]| row.iter().rev().skip(1).any(|&entry| entry != 0.0);
        if self.matrix.iter().any(reads_earlier) { self.nodes.len() } else { 1 }
    }
}

#[derive(Debug)]
pub struct ImplicitTable {
    pub matrix: &'static [&'static [f64]],
    pub nodes: &'static [f64],
    /// b·A⁻¹, which forms the result from the stages' increments. Going through the rates would
    /// multiply their rounding by the stiffness. `None` where the last stage is the result.
    pub increments: Option<&'static [f64]>,
}

const fn splitting(kicks: &'static [f64], drifts: &'static [f64]) -> Scheme {
    Scheme::Splitting(Splitting { kicks, drifts })
}

/// The symmetric sequence that starts with `head`, its middle chosen so that it sums to 1.
const fn symmetric<const N: usize>(head: &[f64]) -> [f64; N] {
    assert!(head.len() == (N - 1) / 2);
    let mut sum = 0.0;
    let mut i = 0;
    while i < head.len() {
        sum += head[i];
        i += 1;
    }
    let mut all = [if N % 2 == 1 { 1.0 - 2.0 * sum } else { 0.5 - sum }; N];
    while i > 0 {
        i -= 1;
        all[i] = head[i];
        all[N - 1 - i] = head[i];
    }
    all
}

/// The kicks of consecutive Verlet steps of the given lengths, with adjacent halves merged.
const fn merged_kicks<const N: usize>(lengths: &[f64]) -> [f64; N] {
    assert!(lengths.len() + 1 == N);
    let mut kicks = [0.0; N];
    let mut i = 0;
    while i < lengths.len() {
        kicks[i] += lengths[i] / 2.0;
        kicks[i + 1] += lengths[i] / 2.0;
        i += 1;
    }
    kicks
}

pub const KICK_DRIFT: Scheme = splitting(&[1.0, 0.0], &[1.0]);
pub const DRIFT_KICK: Scheme = splitting(&[0.0, 1.0], &[1.0]);
pub const VERLET: Scheme = splitting(&[0.5, 0.5], &[1.0]);
pub const LEAPFROG: Scheme = splitting(&[0.0, 1.0, 0.0], &[0.5, 0.5]);

// The next three are as Boost.Math gives them in `quadrature/symplectic.hpp`.

/// Yoshida (1990). The outer steps are 1/(2 − ∛2).
const TRIPLE_JUMP: [f64; 3] = symmetric(&[1.3512071919596575]);
pub const YOSHIDA_4: Scheme = splitting(&merged_kicks::<4>(&TRIPLE_JUMP), &TRIPLE_JUMP);

/// SRKN₆ᵇ of Blanes and Moan (2002), table 3.
pub const BLANES_MOAN_4: Scheme = splitting(
    &symmetric::<7>(&[0.0829844064174052, 0.396309801498368, -0.0390563049223486]),
    &symmetric::<6>(&[0.245298957184271, 0.604872665711080]),
);

/// SRKN₁₁ᵇ of the same table.
pub const BLANES_MOAN_6: Scheme = splitting(
    &symmetric::<12>(&[
        0.0414649985182624,
        0.198128671918067,
        -0.0400061921041533,
        0.0752539843015807,
        -0.0115113874206879,
    ]),
    &symmetric::<11>(&[
        0.123229775946271,
        0.290553797799558,
        -0.127049212625417,
        -0.246331761062075,
        0.357208872795928,
    ]),
);

/// s17odr8a of Kahan and Li (1997), as the `choreo` package gives it in `precomputed_tables.py`.
#[allow(clippy::excessive_precision)]
const KAHAN_LI: [f64; 17] = symmetric(&[
    0.13020248308889008087881763,
    0.56116298177510838456196441,
    -0.38947496264484728640807860,
    0.15884190655515560089621075,
    -0.39590389413323757733623154,
    0.18453964097831570709183254,
    0.25837438768632204729397911,
    0.29501172360931029887096624,
]);
pub const KAHAN_LI_8: Scheme = splitting(&merged_kicks::<18>(&KAHAN_LI), &KAHAN_LI);

/// 𝒜₁₉ of Blanes, Casas and Escorihuela-Tomàs (2022), "Runge–Kutta–Nyström symplectic splitting
/// methods of order 8". It begins and ends with a drift.
#[allow(clippy::excessive_precision)]
pub const BLANES_CASAS_8: Scheme = splitting(
    &symmetric::<21>(&[
        0.0,
        0.129478606560536730662,
        0.222257260092671143423,
        -0.0577514893325147204757,
        -0.0578312262103924910221,
        0.103087297437175356748,
        -0.140819612554090768206,
        0.0234462603492826276700,
        0.134854517356684096618,
        0.0287973821073779306345,
    ]),
    &symmetric::<20>(&[
        0.0505805,
        0.149999,
        -0.0551795510771615573511,
        0.423755898835337951482,
        -0.213495353584659048060,
        -0.0680769774574032619112,
        0.227917056974013435949,
        -0.235373619381058906525,
        0.387413869179878047817,
    ]),
);

const ROOT_21: f64 = 4.58257569495584;

/// SBAB₄ of Laskar and Robutel (2001): kicks at the nodes of five-point Lobatto quadrature, with its
/// weights. Its drifts must follow Kepler orbits, so only the particles' own loop may step it.
pub const WISDOM_HOLMAN: Splitting = Splitting {
    kicks: &symmetric::<5>(&[1.0 / 20.0, 49.0 / 180.0]),
    drifts: &symmetric::<4>(&[0.5 - ROOT_21 / 14.0]),
};

/// The coefficient of its corrector, from the same paper.
pub const WISDOM_HOLMAN_CORRECTOR: f64 = (3861.0 - 791.0 * ROOT_21) / 64800.0;

pub const EULER: Scheme = Scheme::Explicit(ExplicitTable {
    matrix: &[&[]],
    nodes: &[0.0],
    weights: &[1.0],
    divisor: 1.0,
});

/// As Boost.odeint gives it in `runge_kutta4.hpp`.
pub const RK4: Scheme = Scheme::Explicit(ExplicitTable {
    matrix: &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
    nodes: &[0.0, 0.5, 0.5, 1.0],
    weights: &[1.0, 2.0, 2.0, 1.0],
    divisor: 6.0,
});

/// Dormand and Prince (1980), without the seventh stage, which only estimates the error.
pub const RK5: Scheme = Scheme::Explicit(ExplicitTable {
    matrix: &[
        &[],
        &[1.0 / 5.0],
        &[3.0 / 40.0, 9.0 / 40.0],
        &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
        &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
        &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
    ],
    nodes: &[0.0, 1.0 / 5.0, 3.0 / 10.0, 4.0 / 5.0, 8.0 / 9.0, 1.0],
    weights: &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
    divisor: 1.0,
});

/// The method of order 8 in DOP853 (Hairer, Nørsett and Wanner, 1993), as SciPy gives it in
/// `dop853_coefficients.py`.
pub const RK8: Scheme = Scheme::Explicit(ExplicitTable {
    matrix: &[
        &[],
        &[0.05260015195876773],
        &[0.0197250569845379, 0.0591751709536137],
        &[0.02958758547680685, 0.0, 0.08876275643042054],
        &[0.2413651341592667, 0.0, -0.8845494793282861, 0.924834003261792],
        &[0.037037037037037035, 0.0, 0.0, 0.17082860872947386, 0.12546768756682242],
        &[0.037109375, 0.0, 0.0, 0.17025221101954405, 0.06021653898045596, -0.017578125],
        &[
            0.03709200011850479,
            0.0,
            0.0,
            0.17038392571223998,
            0.10726203044637328,
            -0.015319437748624402,
            0.008273789163814023,
        ],
        &[
            0.6241109587160757,
            0.0,
            0.0,
            -3.3608926294469414,
            -0.868219346841726,
            27.59209969944671,
            20.154067550477894,
            -43.48988418106996,
        ],
        &[
            0.47766253643826434,
            0.0,
            0.0,
            -2.4881146199716677,
            -0.590290826836843,
            21.230051448181193,
            15.279233632882423,
            -33.28821096898486,
            -0.020331201708508627,
        ],
        &[
            -0.9371424300859873,
            0.0,
            0.0,
            5.186372428844064,
            1.0914373489967295,
            -8.149787010746927,
            -18.52006565999696,
            22.739487099350505,
            2.4936055526796523,
            -3.0467644718982196,
        ],
        &[
            2.273310147516538,
            0.0,
            0.0,
            -10.53449546673725,
            -2.0008720582248625,
            -17.9589318631188,
            27.94888452941996,
            -2.8589982771350235,
            -8.87285693353063,
            12.360567175794303,
            0.6433927460157636,
        ],
    ],
    nodes: &[
        0.0,
        0.05260015195876773,
        0.0789002279381516,
        0.1183503419072274,
        0.2816496580927726,
        0.3333333333333333,
        0.25,
        0.3076923076923077,
        0.6512820512820513,
        0.6,
        0.8571428571428571,
        1.0,
    ],
    weights: &[
        0.054293734116568765,
        0.0,
        0.0,
        0.0,
        0.0,
        4.450312892752409,
        1.8915178993145003,
        -5.801203960010585,
        0.3111643669578199,
        -0.1521609496625161,
        0.20136540080403034,
        0.04471061572777259,
    ],
    divisor: 1.0,
});

// The implicit methods are collocation methods, so their nodes define them: entry (i, j) is the
// integral of the j-th Lagrange polynomial from 0 to node i. A test below checks that.

pub const BACKWARD_EULER: ImplicitTable =
    ImplicitTable { matrix: &[&[1.0]], nodes: &[1.0], increments: None };

pub const MIDPOINT: ImplicitTable =
    ImplicitTable { matrix: &[&[0.5]], nodes: &[0.5], increments: Some(&[2.0]) };

const ROOT_3: f64 = 1.7320508075688772;

/// The nodes are those of two-point Gauss-Legendre quadrature.
pub const GAUSS_4: ImplicitTable = ImplicitTable {
    matrix: &[&[0.25, 0.25 - ROOT_3 / 6.0], &[0.25 + ROOT_3 / 6.0, 0.25]],
    nodes: &[0.5 - ROOT_3 / 6.0, 0.5 + ROOT_3 / 6.0],
    increments: Some(&[-ROOT_3, ROOT_3]),
};

/// The nodes are those of two-point Radau quadrature.
pub const RADAU_3: ImplicitTable = ImplicitTable {
    matrix: &[&[5.0 / 12.0, -1.0 / 12.0], &[0.75, 0.25]],
    nodes: &[1.0 / 3.0, 1.0],
    increments: None,
};

const ROOT_6: f64 = 2.449489742783178;

/// The nodes are those of three-point Radau quadrature.
pub const RADAU_5: ImplicitTable = ImplicitTable {
    matrix: &[
        &[
            (88.0 - 7.0 * ROOT_6) / 360.0,
            (296.0 - 169.0 * ROOT_6) / 1800.0,
            (-2.0 + 3.0 * ROOT_6) / 225.0,
        ],
        &[
            (296.0 + 169.0 * ROOT_6) / 1800.0,
            (88.0 + 7.0 * ROOT_6) / 360.0,
            (-2.0 - 3.0 * ROOT_6) / 225.0,
        ],
        &[(16.0 - ROOT_6) / 36.0, (16.0 + ROOT_6) / 36.0, 1.0 / 9.0],
    ],
    nodes: &[(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0],
    increments: None,
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn implicit_tables_integrate_their_lagrange_polynomials() {
        for table in [&BACKWARD_EULER, &MIDPOINT, &GAUSS_4, &RADAU_3, &RADAU_5] {
            for (row, &node) in table.matrix.iter().zip(table.nodes) {
                for degree in (0..row.len()).map(|degree| degree as f64) {
                    let terms = row.iter().zip(table.nodes).map(|(a, &c)| a * libm::pow(c, degree));
                    let integral = libm::pow(node, degree + 1.0) / (degree + 1.0);
                    assert!((terms.sum::<f64>() - integral).abs() < 1e-15);
                }
            }
        }
    }

    #[test]
    fn explicit_stages_lie_at_their_nodes_and_integrate_powers_of_time() {
        for (scheme, order) in [(EULER, 1), (RK4, 4), (RK5, 5), (RK8, 8)] {
            let Scheme::Explicit(table) = scheme else { unreachable!() };
            for (row, node) in table.matrix.iter().zip(table.nodes) {
                assert!((row.iter().sum::<f64>() - node).abs() < 1e-14);
            }
            for degree in (0..order).map(f64::from) {
                let terms = table.weights.iter().zip(table.nodes);
                let sum: f64 = terms.map(|(b, &c)| b * libm::pow(c, degree)).sum();
                assert!((sum / table.divisor - 1.0 / (degree + 1.0)).abs() < 1e-14);
            }
        }
    }

    #[test]
    fn derived_weights_match_their_sources() {
        assert!((KAHAN_LI[8] + 0.6055085338300345).abs() < 1e-15);
        assert!((TRIPLE_JUMP[0] * (2.0 - libm::cbrt(2.0)) - 1.0).abs() < 3e-16);
    }
}
