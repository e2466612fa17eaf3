//! The C function `take_piece`, which takes one step of the method, with the tables that it reads.

use evenstep_core::Method;
use evenstep_core::internal::{ExplicitTable, Implicit, ImplicitShape, Scheme};
use evenstep_diagnostics::{Error, Result};
use evenstep_runtime::plant::{JacobianShape, SubsystemSpec};

use crate::text::{constants, doubles, fields, list, most, number};

/// The matrix is on the stack.
const MAX_MATRIX_ENTRIES: usize = 50_000;

/// The most in one try, as `c/stages.c` has it.
const NEWTON_ITERATIONS: u64 = 12;

const IMPLICIT: [&str; 6] = [
    include_str!("c/stages.c"),
    include_str!("c/small_newton.c"),
    include_str!("c/band.c"),
    include_str!("c/newton.c"),
    include_str!("c/continuation.c"),
    include_str!("c/implicit.c"),
];

/// How one subsystem's stages are solved.
pub struct Solve<'a> {
    states: usize,
    jacobian: &'a JacobianShape,
    shape: ImplicitShape,
}

impl<'a> Solve<'a> {
    /// `None` if its steps need no solve.
    pub fn of(method: Method, subsystem: &'a SubsystemSpec) -> Result<Option<Solve<'a>>> {
        let Some(jacobian) =
            subsystem.scalar.as_ref().and_then(|routines| routines.jacobian.as_ref())
        else {
            return Ok(None);
        };
        let solver =
            Implicit::new(method, subsystem.layout, jacobian.pattern.clone(), jacobian.divisors);
        let shape = solver.ok().map(|solver| solver.shape());
        match shape.filter(|shape| shape.entries <= MAX_MATRIX_ENTRIES) {
            Some(shape) => Ok(Some(Solve { states: subsystem.layout.states, jacobian, shape })),
            None => Err(Error::input(
                format!(
                    "the matrix of an exported implicit method has at most {MAX_MATRIX_ENTRIES} entries"
                ),
                "use fewer states, or an explicit method",
            )),
        }
    }

    /// What initialises its `struct jacobian`.
    pub fn table(&self) -> String {
        let Solve { jacobian, shape, .. } = self;
        fields([
            ("rows", list(jacobian.pattern.iter().map(|&(row, _)| row))),
            ("columns", list(jacobian.pattern.iter().map(|&(_, column)| column))),
            ("divisors", jacobian.divisors.to_string()),
            ("first", shape.first.to_string()),
            ("places", list(shape.places.iter().copied())),
            ("reach", shape.reach.to_string()),
            (
                "is_nonzero",
                list(shape.small_factors.iter().map(|&is_nonzero| usize::from(is_nonzero))),
            ),
        ])
    }
}

/// There is a `solve` for each subsystem, or for none.
pub fn print(method: Method, solves: &[&Solve]) -> String {
    match method.scheme() {
        _ if !solves.is_empty() => implicit(solves),
        Scheme::Explicit(table) => runge_kutta(table),
        Scheme::Splitting(table) => splitting(table.kicks, table.drifts, false),
        Scheme::ImplicitKick | Scheme::Implicit(_) => splitting(&[1.0, 0.0], &[1.0], true),
    }
}

/// Of one step of so many `states`, whose `rates` take so many to evaluate.
pub fn operations(method: Method, states: usize, rates: u64, solve: Option<&Solve>) -> u64 {
    let states = states as u64;
    // Moving a state along its rate is a product and a multiply-add. A stage's time takes a few more.
    let of_stage = rates + 3 * states + 4;
    match (solve, method.scheme()) {
        (Some(Solve { shape, jacobian, .. }), _) => {
            let stages = shape.table.nodes.len() as u64;
            let unknowns = stages * shape.places.len() as u64;
            let band = (2 * shape.reach as u64 + 1).min(unknowns);
            let matrix =
                stages * stages * 2 * jacobian.pattern.len() as u64 + unknowns * band * (band + 4);
            NEWTON_ITERATIONS * (stages * rates + matrix + unknowns * (6 * stages + 12))
        }
        (None, Scheme::Explicit(table)) => {
            let stages = table.nodes.len() as u64;
            let entries = table.matrix.concat().into_iter().filter(|&entry| entry != 0.0).count();
            let further_moves = (entries as u64).saturating_sub(stages);
            stages * of_stage + further_moves * 2 * states
        }
        (None, Scheme::Splitting(table)) => table.kicks.len() as u64 * (of_stage + states),
        (None, Scheme::ImplicitKick | Scheme::Implicit(_)) => of_stage,
    }
}

fn runge_kutta(table: ExplicitTable) -> String {
    // An array of C is never empty, so the rows end with a spare entry.
    let rows = [table.matrix.concat(), vec![0.0]].concat();
    [
        constants([("STAGES", table.nodes.len()), ("KEPT_STAGES", table.kept_stages())]),
        doubles("NODES", table.nodes),
        doubles("TABLEAU", &rows),
        doubles("WEIGHTS", table.weights),
        format!("static const double DIVISOR = {};\n\n", number(table.divisor)),
        include_str!("c/runge_kutta.c").to_owned(),
    ]
    .concat()
}

fn splitting(kicks: &[f64], drifts: &[f64], is_kick_implicit: bool) -> String {
    let sizes =
        constants([("DRIFT_COUNT", drifts.len()), ("IS_KICK_IMPLICIT", is_kick_implicit.into())]);
    sizes
        + &doubles("KICKS", kicks)
        + &doubles("DRIFTS", drifts)
        + "\n"
        + include_str!("c/splitting.c")
}

fn implicit(solves: &[&Solve]) -> String {
    let table = solves[0].shape.table;
    let stages = table.nodes.len();
    let most_of = |count: &dyn Fn(&Solve) -> usize| most(solves.iter().map(|solve| count(solve)));
    let sizes = constants([
        ("STAGES", stages),
        ("IS_LAST_STAGE_RESULT", table.increments.is_none().into()),
        ("MOST_UNKNOWNS", most_of(&|it| stages * it.shape.places.len())),
        ("MOST_ENTRIES", most_of(&|it| it.shape.entries.max(it.shape.small_factors.len()))),
        ("MOST_DIVISORS", most_of(&|it| it.jacobian.divisors)),
        (
            "MOST_LINEARISED",
            most_of(&|it| 2 * it.states + it.jacobian.pattern.len() + it.jacobian.divisors),
        ),
    ]);
    let tables = [
        doubles("NODES", table.nodes),
        doubles("TABLEAU", &table.matrix.concat()),
        doubles("INCREMENTS", table.increments.unwrap_or(&vec![0.0; stages])),
    ];
    sizes + &tables.concat() + "\n" + &IMPLICIT.join("\n")
}
