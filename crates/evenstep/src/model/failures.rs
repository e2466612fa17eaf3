//! Turns the failure of a step into an error for the user.
//!
//! The runtime knows states and events only by number. This module adds their names, their places
//! in the model file, and a remedy.

use evenstep_core::internal::Clock;
use evenstep_diagnostics::{Error, ErrorKind};
use evenstep_equations::is_internal;
use evenstep_runtime::{Failure, Halt, Instance, MAX_BREAKPOINTS, MAX_FIRINGS, OutOfRange};

use super::Model;

/// A second remedy for equations that blew up.
pub const OR_STIFF: &str = ", or radau3 for a stiff model";

/// The error for a failed step of `instance`.
pub fn explain(model: &Model, instance: &Instance, failure: Failure) -> Error {
    let program = instance.program();
    let error = match failure {
        Failure::NotFinite { tick, state } => state_not_finite(model, &program.clock, tick, &state),
        Failure::Halted { tick, halt } => halted(model, &program.clock, tick, halt),
        Failure::Other(error) => error,
    };
    let error = with_further_causes(model, instance, error);
    // Where the plant read a held signal that is not finite, that is the likelier cause.
    let layout = &program.layout;
    let is_named = |&cell: &usize| !is_internal(&model.contents.held()[cell - layout.held.start]);
    let mut named = layout.acting.iter().copied().filter(is_named);
    let cause = named.find(|&cell| !instance.cell(0, cell).is_finite());
    match cause.filter(|_| error.tick().is_some()) {
        Some(cell) => {
            error.after(&model.contents.held()[cell - layout.held.start], instance.cell(0, cell))
        }
        None => error,
    }
}

/// Blames a value that is not finite on a delay whose time was out of range by then. Otherwise it
/// names the tables and solves that can give one.
pub fn with_further_causes(model: &Model, instance: &Instance, error: Error) -> Error {
    let Some(tick) = error.tick().filter(|_| error.kind() == ErrorKind::NotFinite) else {
        return error;
    };
    for (delay, history) in instance.histories().iter().enumerate() {
        if let Some(OutOfRange { t, time, longest }) = history.first_out_of_range()
            && t <= instance.program().clock.time_at(tick)
        {
            let message = format!("the time of this delay is {time:?} at t = {t:?}");
            let help = format!(
                "it must stay between 0 and its longest, {longest:?}; `clamp` it, or raise the \
                 third argument"
            );
            let error = model.contents.at_delay(delay, &message, &help);
            return error.of_kind(ErrorKind::NotFinite).at_tick(tick);
        }
    }
    let help = format!("{}{}", further_causes(model), error.help());
    error.with_help(&help)
}

/// Clauses that name the tables and solves that can give a NaN, to go before the usual advice.
pub fn further_causes(model: &Model) -> String {
    let contents = &model.contents;
    let mut causes = String::new();
    for table in &contents.tables.strict {
        causes += &format!("the table `{table}` may have been read outside its axes; otherwise ");
    }
    if contents.system().has_nonlinear_solve() {
        causes += "a `solve` may have no solution near its first guess; otherwise ";
    }
    causes
}

/// The error for a signal that is infinite or NaN. `or_else` is added to the advice to use a
/// smaller step.
pub fn not_finite(name: &str, value: f64, tick: u64, t: f64, or_else: &str) -> Error {
    let domain = "check for a division by zero, or a root or logarithm of a negative number";
    let help = match tick {
        0 => domain.to_owned(),
        _ => format!("if the run blew up, use a smaller step{or_else}; else {domain}"),
    };
    let message = format!("`{name}` is {value} at tick {tick} (t = {t:?})");
    Error::new(ErrorKind::NotFinite, message, help).at_tick(tick)
}

/// Names the first state that is not finite. `state` is in layout order.
fn state_not_finite(model: &Model, clock: &Clock, tick: u64, state: &[f64]) -> Error {
    let value = |signal| state[model.contents.system().place(signal)];
    let signal = (0..model.contents.system().layout().states)
        .find(|&signal| !value(signal).is_finite())
        .unwrap_or_default();
    not_finite(&model.contents.signals[signal], value(signal), tick, clock.time_at(tick), OR_STIFF)
}

/// The error for an event or an implicit solve that stopped the step to `tick`.
fn halted(model: &Model, clock: &Clock, tick: u64, halt: Halt) -> Error {
    let (event, kind, what, help) = match halt {
        Halt::NoConvergence(place) => return no_convergence(model, clock, tick, place),
        Halt::TooManyJumps => return too_many_jumps(clock, tick),
        Halt::Through(event) => (
            event,
            ErrorKind::NoConvergence,
            "this event's bounce left the motion still going through its boundary".to_owned(),
            "if the boundary moves, reverse the velocity relative to it, as in \
             `h' = floor_speed - e*(h' - floor_speed)`; if it slopes, reverse the part of the \
             velocity that is normal to it",
        ),
        Halt::Endless(event) => (
            event,
            ErrorKind::NoConvergence,
            format!("this event fired more than {MAX_FIRINGS} times"),
            "if events trigger each other, leave a gap between their thresholds; if it is only \
             that frequent, use a smaller step",
        ),
        Halt::Sliding(event) => (
            event,
            ErrorKind::NoConvergence,
            "this event's bounces came to rest in a contact that moves".to_owned(),
            "only states that stand still can be held: make the gap a state of its own, or model \
             the contact as a stiff spring",
        ),
        Halt::Unheld(event) => (
            event,
            ErrorKind::NoConvergence,
            "this event's bounces accumulated, and it cannot come to rest".to_owned(),
            "assign the velocity in this event itself, and make the position's rate a multiple of \
             that velocity; or model the contact as a stiff spring",
        ),
        Halt::Coupled(event) => (
            event,
            ErrorKind::NoConvergence,
            "this event came to rest, holding a state whose derivative another equation reads,"
                .to_owned(),
            "the equations do not say how the holding force acts on the other states: model the \
             contact as a stiff spring, or switch the equations with a state that events assign",
        ),
        Halt::Undecided(event) => (
            event,
            ErrorKind::NotFinite,
            "this event's condition is NaN".to_owned(),
            "check for a division by zero, a root or logarithm of a negative number, or an input \
             that has no value yet",
        ),
    };
    let message = format!("{what} in the step to tick {tick} (t = {:?})", clock.time_at(tick));
    let span = model.contents.system().event_span(event);
    model.contents.at_span(span, &message, help).of_kind(kind).at_tick(tick)
}

fn too_many_jumps(clock: &Clock, tick: u64) -> Error {
    let message = format!(
        "the equations jump more than {MAX_BREAKPOINTS} times in the step to tick {tick} (t = {:?})",
        clock.time_at(tick)
    );
    let help = "the step is cut at each jump of an `if`, `mod`, `floor` or `sign` of time: use a \
                smaller step, or replace so fast a signal by its mean";
    Error::new(ErrorKind::NoConvergence, message, help).at_tick(tick)
}

/// The error for a failure of Newton's method. `place` is the index in the layout of the state that
/// was furthest from converging.
fn no_convergence(model: &Model, clock: &Clock, tick: u64, place: usize) -> Error {
    let system = model.contents.system();
    let signal = (0..system.layout().states).find(|&signal| system.place(signal) == place);
    let message = format!(
        "Newton's method did not converge for `{}` in the step to tick {tick} (t = {:?})",
        system.signals()[signal.unwrap_or_default()],
        clock.time_at(tick)
    );
    let help = "use a smaller step, which a sudden change in the motion needs; if a force \
                jumps, as with `sign`, no step may do: smooth it, or use an explicit method";
    Error::new(ErrorKind::NoConvergence, message, help).at_tick(tick)
}
