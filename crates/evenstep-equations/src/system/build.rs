//! Builds a [`System`] from text, by running the other modules of `system` in order.
//!
//! All expressions go into one graph. Each may at first read highest derivatives such as `x''`,
//! which are replaced by their solutions once the equations are solved.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::declarations::{Declarations, Definition};
use super::impulses::PiecewisePrimes;
use super::start::StartPlan;
use super::{Events, System, events, holds, pairs, solve};
use crate::delay::DelayNames;
use crate::flat::{Statements, Term, TermKind, names};
use crate::flatten::{Role, flatten_statements};
use crate::graph::{Builder, Graph, Node, Symbol, reads};
use crate::inputs::Externals;
use crate::ordering::dependency_order;
use crate::problem::{Problem, Result, describe_cycle};
use crate::scope::ParameterScope;
use crate::solver::Solved;
use crate::syntax::Primed;

/// Whether the equations make `name` a state or a definition.
fn declares(statements: &Statements<Term>, name: &str) -> bool {
    let lefts = statements.equations.iter().map(|equation| equation.left);
    let targets = statements.events.iter().flat_map(|event| event.targets()).map(|entry| entry.1);
    let is_subject = |term: Term| match term.kind() {
        TermKind::Name(subject) | TermKind::Initial(subject) => subject.name == name,
        _ => false,
    };
    lefts.chain(targets).chain(statements.unknowns.iter().copied()).any(is_subject)
        || names(statements.sides()).any(|(other, _)| other.name == name && other.primes > 0)
}

/// The names that a filter's equations give a meaning to.
fn names_of_filter<'a>(statements: &Statements<Term<'a>>) -> FxHashSet<&'a str> {
    let primed = names(statements.sides()).map(|(name, _)| name).filter(|name| name.primes > 0);
    // `u = m*x''` is the equation of `x`, where `u` comes from outside, unless `x` has another.
    let equations = statements.equations.iter().filter(|equation| {
        equation.assigned().is_none() && !matches!(equation.left.kind(), TermKind::Initial(_))
    });
    let solved: FxHashSet<Primed> =
        names(equations.flat_map(|equation| equation.sides())).map(|(name, _)| name).collect();
    let is_known = |read: Primed| read.primes < 2 || solved.contains(&read);
    let defined = statements.equations.iter().filter_map(|equation| {
        equation.left.as_name().filter(|_| names([equation.right]).all(|(read, _)| is_known(read)))
    });
    let unknowns = statements.unknown_names().map(|(name, _)| name);
    primed.chain(defined).map(|name| name.name).chain(unknowns).collect()
}

impl System {
    pub fn parse(
        text: &str,
        parameters: &ParameterScope,
        externals: &dyn Externals,
    ) -> Result<System> {
        System::parse_cut(text, parameters, externals, &[])
    }

    /// Likewise, but whatever reads one of the `cut` definitions reads an input of that name instead.
    /// Those inputs come after the others.
    pub fn parse_cut(
        text: &str,
        parameters: &ParameterScope,
        externals: &dyn Externals,
        cut: &[String],
    ) -> Result<System> {
        let flat = flatten_statements(text, Role::System, parameters, externals)?;
        if let Some(delay) = flat.delays.first()
            && !externals.contains(&DelayNames(0).segments()[0])
        {
            let help = "only a model keeps the past; a scene that is stepped directly does not";
            return Err(Problem::new(&delay.span, "these equations cannot have `delay`", help));
        }
        let statements = flat.statements();
        let mut fallbacks = externals.fallbacks();
        fallbacks.retain(|name| !parameters.contains(name) && !declares(&statements, name));
        let externals = (&fallbacks[..], externals);
        System::build(&statements, parameters, &externals, &FxHashSet::default(), cut)
            .map_err(|problem| problem.with_advice_from(text))
    }

    /// Equations inside a block, whose own names hide parameters and outside signals.
    pub fn parse_nested(
        text: &str,
        parameters: &ParameterScope,
        externals: &dyn Externals,
    ) -> Result<System> {
        let flat = flatten_statements(text, Role::Filter, parameters, externals)?;
        let statements = flat.statements();
        statements.refuse_events()?;
        let own = names_of_filter(&statements);
        System::build(&statements, &parameters.without(&own), externals, &own, &[])
            .map_err(|problem| problem.with_advice_from(text))
    }

    /// No equations, for a model of inputs and blocks alone.
    pub fn empty(parameters: &ParameterScope) -> Result<System> {
        System::build(
            &Statements::default(),
            parameters,
            crate::NO_EXTERNALS,
            &FxHashSet::default(),
            &[],
        )
    }

    fn build<'a>(
        statements: &'a Statements<Term<'a>>,
        parameters: &'a ParameterScope,
        externals: &'a dyn Externals,
        own: &FxHashSet<&str>,
        cut: &[String],
    ) -> Result<System> {
        // Find what each name means.
        let events = &statements.events[..];
        let mut declarations = Declarations::new(statements, parameters, externals, own)?;
        let mut builder = Builder::default();
        builder.announce(statements.expressions(), &declarations);

        // Build every expression, and solve for the highest derivatives. The unknowns of `solve` are
        // signals too, after the definitions.
        let mut definitions = build_definitions(&mut declarations, &mut builder, cut)?;
        let Solved { values: highest, mut divisors, needs, iterated } =
            solve::solve(&declarations, &mut builder)?;
        let shared =
            if events.is_empty() { Vec::new() } else { solve::shared_rates(&declarations, &needs) };
        let algebraic = declarations.variables.len()..highest.len();
        definitions
            .extend(algebraic.map(|unknown| builder.graph.symbol(Symbol::Highest(unknown as u32))));
        let (initial, initial_spans) = build_initial_values(&declarations, &mut builder)?;
        let of_events = events::build_expressions(events, &declarations, &mut builder)?;
        let deferred = builder.resolve_deferred(&highest, &declarations)?;

        // Reduce to first order: each derivative is the rate of the one below it. A state that only
        // events change has the rate 0.
        let Builder { mut graph, primed, .. } = builder;
        let mut rates = Vec::new();
        for (variable, &highest) in declarations.variables.iter().zip(&highest) {
            let above = variable.first_state + 1..variable.first_state + variable.highest.primes;
            rates.extend(above.map(|state| graph.symbol(Symbol::State(state as u32))));
            rates.push(highest);
        }
        rates.resize_with(declarations.states.len(), || graph.number(0.0));

        // Replace each highest derivative by its solution, wherever it is read.
        let pivots = divisors.iter().map(|divisor| divisor.node).collect();
        let written_definitions = definitions.clone();
        let roots = iterated.iter().map(|&(unknown, _)| highest[unknown]).collect();
        let mut groups = [rates, definitions, initial, pivots, of_events, roots];
        let solved = graph.substitute(&groups.concat(), |symbol| match symbol {
            Symbol::Highest(variable) => Some(highest[variable as usize]),
            Symbol::Deferred(index) => Some(deferred[index as usize]),
            _ => None,
        });
        // The equations were solved in dependency order, so no cycle is left.
        groups
            .iter_mut()
            .flatten()
            .zip(solved.unwrap_or_default())
            .for_each(|(old, new)| *old = new);
        let [rates, definitions, initial, pivots, of_events, roots] = groups;
        let roots = roots.into_iter().zip(iterated.into_iter().map(|(_, span)| span)).collect();
        divisors.iter_mut().zip(pivots).for_each(|(divisor, node)| divisor.node = node);

        // Lay out the states, and plan the initial values and the events.
        let state_names = declarations.states.iter().map(ToString::to_string);
        let definition_names =
            declarations.definitions.iter().map(|definition| definition.name.to_owned());
        let unknown_names = declarations.algebraic.iter().map(|unknown| unknown.name.to_owned());
        let signals: Vec<String> =
            state_names.chain(definition_names).chain(unknown_names).collect();
        let arrangement = pairs::arrange(&mut graph, &declarations.variables, &rates);
        let start = StartPlan::new(&mut graph, &signals, &initial, initial_spans, divisors, roots)?;
        let events = Events::new(
            events,
            &of_events,
            &declarations,
            &mut graph,
            &arrangement,
            &rates,
            &shared,
        )?;

        // While an event rests, definitions see the derivatives of what it holds as 0.
        let held = holds::held_conditions(&mut graph, &events.all, rates.len());
        let held = declarations.variables.iter().map(|variable| {
            held[arrangement.places[variable.first_state + variable.highest.primes - 1]]
        });
        let at_rest = definitions_at_rest(
            &mut graph,
            &written_definitions,
            &highest,
            &deferred,
            held.chain(std::iter::repeat(None)).take(highest.len()).collect(),
        );
        let reads_rests = at_rest.is_some();
        let definitions = at_rest.unwrap_or(definitions);

        let piecewise_primes = PiecewisePrimes::new(&mut graph, primed);
        graph.check_size(statements.equations.last().map_or(&(0..0), |last| &last.span))?;
        Ok(System {
            factors: graph.plan(arrangement.factors.clone()),
            forces: graph.plan(arrangement.varying[arrangement.layout.positions..].to_vec()),
            definitions: graph.plan(definitions),
            parameters: parameters.value_count(),
            graph,
            signals,
            arrangement,
            events,
            reads_rests,
            start,
            piecewise_primes,
            inputs: declarations.inputs,
        })
    }
}

/// The definitions with each highest derivative solved, and 0 where its condition in `held` is true.
/// `None` if they read no derivative that can be held. `highest` and `held` are by variable.
fn definitions_at_rest(
    graph: &mut Graph,
    written: &[Node],
    highest: &[Node],
    deferred: &[Node],
    held: Vec<Option<Node>>,
) -> Option<Vec<Node>> {
    let can_be_held =
        |symbol| matches!(symbol, Symbol::Highest(variable) if held[variable as usize].is_some());
    if !graph.symbols(written, reads::HIGHEST).into_iter().any(can_be_held) {
        return None;
    }
    let unless_held = |(&free, held): (&Node, &Option<Node>)| {
        held.and_then(|held| graph.choice(held, None, Some(free))).unwrap_or(free)
    };
    let derivatives: Vec<Node> = highest.iter().zip(&held).map(unless_held).collect();
    let solved = graph.substitute(written, |symbol| match symbol {
        Symbol::Highest(variable) => Some(derivatives[variable as usize]),
        Symbol::Deferred(index) => Some(deferred[index as usize]),
        _ => None,
    });
    solved.ok()
}

/// Builds each definition after those that it reads, and refuses a cycle.
fn build_definitions(
    declarations: &mut Declarations,
    builder: &mut Builder,
    cut: &[String],
) -> Result<Vec<Node>> {
    let definitions = declarations.definitions.clone();
    let number = |name: &str| declarations.definition_numbers.get(name).copied();
    let mut needs: Vec<Vec<usize>> = Vec::new();
    for Definition { statement, .. } in &definitions {
        needs.push(names([statement.right]).filter_map(|(read, _)| number(read.name)).collect());
        statement.right.check_work()?;
    }
    let order = dependency_order(&needs).map_err(|cycle| {
        let Definition { name, statement } = definitions[cycle[0]];
        let message =
            format!("circular definition: {}", describe_cycle(&cycle, |i| definitions[i].name));
        let help = format!(
            "if the loop is algebraic, write this line as `solve {name}: {name} = …`; or make one \
             of them a state with an equation of its own"
        );
        Problem::new(&statement.span, message, help)
    })?;
    let mut built = vec![None; definitions.len()];
    for index in order {
        let Definition { name, statement } = definitions[index];
        let node = builder.build(statement.right, declarations)?;
        let node = builder.define(name, index, node);
        built[index] = Some(node);
        declarations.defined[index] = Some(match cut.iter().any(|other| other == name) {
            true => {
                let input = declarations.inputs.add(Primed::plain(name), &statement.span);
                builder.graph.symbol(Symbol::Input(input))
            }
            false => node,
        });
    }
    Ok(built.into_iter().flatten().collect())
}

/// Each state's initial value, which is 0 unless given, and its place in the text.
fn build_initial_values(
    declarations: &Declarations,
    builder: &mut Builder,
) -> Result<(Vec<Node>, Vec<Range<usize>>)> {
    let built = declarations.initial_values.iter().map(|statement| match statement {
        Some(statement) => {
            Ok((builder.build(statement.right, declarations)?, statement.span.clone()))
        }
        None => Ok((builder.graph.number(0.0), 0..0)),
    });
    built.collect()
}
