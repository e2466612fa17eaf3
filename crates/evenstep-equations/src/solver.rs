//! Solves equations for their unknowns: the highest derivatives, and the names that follow `solve`.
//!
//! Each equation is matched with one unknown, and the unknowns are grouped into blocks that must be
//! solved together (block triangular form). A linear block is solved symbolically. Any other must
//! have an unknown of `solve` in it, and is left to Newton's method.

use std::ops::Range;

use crate::flat::{Equation, Term};
use crate::graph::{Binary, Builder, Graph, MAX_UNKNOWNS, Names, Node, Op, Symbol, reads};
use crate::ordering::{Unmatched, assign, components};
use crate::problem::{Problem, Result};
use crate::syntax::Primed;

/// What one [`Symbol::Highest`] stands for.
pub struct Unknown<'a> {
    /// With no primes, it is an unknown of `solve`.
    pub name: Primed<'a>,
    pub span: Range<usize>,
    pub guess: Option<Node>,
}

/// Something that the solution divides by: a mass, or a pivot of a matrix.
#[derive(Clone, Debug)]
pub struct Divisor {
    pub node: Node,
    pub equation: Range<usize>,
    /// The unknown that it is the coefficient of.
    pub unknown: String,
    /// Whether other equations are solved together with this one.
    pub coupled: bool,
}

pub struct Solved {
    /// The value of each unknown, which may read others but never itself.
    pub values: Vec<Node>,
    pub divisors: Vec<Divisor>,
    /// By unknown, those that its equation reads.
    pub needs: Vec<Vec<usize>>,
    /// The unknowns that Newton's method finds, each with the place of its equation.
    pub iterated: Vec<(usize, Range<usize>)>,
}

/// The ways in which equations and unknowns can fail to match. The caller knows what to advise.
pub trait Mismatches {
    fn has_no_unknown(&self, equation: &Equation<Term>) -> Problem;

    fn has_no_equation(&self, unknown: &Unknown) -> Problem {
        let message = format!("no equation determines `{}`", unknown.name);
        Problem::new(&unknown.span, message, "use it in one of the equations after the `:`")
    }
}

fn unknowns_under(graph: &mut Graph, root: Node) -> impl Iterator<Item = usize> + use<> {
    graph.symbols(&[root], reads::HIGHEST).into_iter().filter_map(|symbol| match symbol {
        Symbol::Highest(index) => Some(index as usize),
        _ => None,
    })
}

pub fn solve(
    equations: &[&Equation<Term>],
    unknowns: &[Unknown],
    builder: &mut Builder,
    names: &(impl Names + Mismatches),
) -> Result<Solved> {
    // Build the two sides of each equation, and list the unknowns in it.
    let mut sides = Vec::new();
    let mut candidates = Vec::new();
    for equation in equations {
        let left = builder.build(equation.left, names)?;
        let right = builder.build(equation.right, names)?;
        let graph = &mut builder.graph;
        let found: Vec<usize> =
            unknowns_under(graph, left).chain(unknowns_under(graph, right)).collect();
        sides.push([left, right]);
        graph.check_size(&equation.span)?;
        if found.is_empty() {
            return Err(names.has_no_unknown(equation));
        }
        candidates.push(found);
    }

    // Match each unknown with an equation.
    let graph = &mut builder.graph;
    let owners = match_unknowns(equations, unknowns, &candidates, graph)?;
    let owners = owners
        .into_iter()
        .zip(unknowns)
        .map(|(owner, unknown)| owner.ok_or_else(|| names.has_no_equation(unknown)));
    let owners = owners.collect::<Result<Vec<usize>>>()?;
    let needs: Vec<Vec<usize>> =
        owners.iter().map(|&owner| std::mem::take(&mut candidates[owner])).collect();

    // Solve each block.
    let values = vec![graph.number(0.0); owners.len()];
    let blocks = components(&needs);
    let mut solved = Solved { values, divisors: Vec::new(), needs, iterated: Vec::new() };
    for block in blocks {
        // Most equations give their unknown directly, as `x'' = -x` does.
        if let [number] = block[..]
            && let [left, right] = sides[owners[number]]
            && graph.op(left) == Op::Symbol(Symbol::Highest(number as u32))
            && !solved.needs[number][1..].contains(&number)
        {
            solved.values[number] = right;
            continue;
        }
        let member = |number: usize| Member {
            node: graph.symbol(Symbol::Highest(number as u32)),
            number,
            unknown: &unknowns[number],
            residual: graph.binary(Binary::Sub, sides[owners[number]][0], sides[owners[number]][1]),
            equation: &equations[owners[number]].span,
        };
        let mut members: Vec<Member> = block.into_iter().map(member).collect();
        members.sort_unstable_by_key(|member| member.node);
        solve_block(graph, &members, &mut solved)?;
        graph.check_size(members[0].equation)?;
    }
    Ok(solved)
}

/// An unknown of a block, with its equation.
struct Member<'m> {
    node: Node,
    number: usize,
    unknown: &'m Unknown<'m>,
    residual: Node,
    equation: &'m Range<usize>,
}

fn solve_block(graph: &mut Graph, members: &[Member], solved: &mut Solved) -> Result<()> {
    let nodes: Vec<Node> = members.iter().map(|member| member.node).collect();
    let mut rows = Vec::new();
    for member in members {
        let Some(row) = graph.linear_row(member.residual, &nodes) else {
            return iterate(graph, members, member, solved);
        };
        rows.push(row);
        graph.check_size(member.equation)?;
    }

    // Note the pivots, which must not be zero.
    let solution = graph.solve(rows);
    for (column, member) in members.iter().enumerate() {
        solved.values[member.number] = solution.values[column];
        let node = solution.pivots[column];
        if graph.value(node) != Some(1.0) {
            solved.divisors.push(Divisor {
                node,
                equation: member.equation.clone(),
                unknown: member.unknown.name.to_string(),
                coupled: members.len() > 1,
            });
        }
    }
    Ok(())
}

/// Leaves a block to Newton's method. `nonlinear` is the member whose equation makes that necessary.
fn iterate(
    graph: &mut Graph,
    members: &[Member],
    nonlinear: &Member,
    solved: &mut Solved,
) -> Result<()> {
    if members.iter().all(|member| member.unknown.name.primes > 0) {
        let name = nonlinear.unknown.name;
        let message = "this equation is not linear in its highest derivatives";
        let help = format!(
            "rearrange it so that `{name}` is only multiplied and added; or write `{name} = u`, \
             and this equation as `solve u: …`"
        );
        return Err(Problem::new(nonlinear.equation, message, help));
    }
    if members.len() > MAX_UNKNOWNS {
        let message =
            format!("this nonlinear equation is one of {} that are coupled", members.len());
        let help = format!(
            "at most {MAX_UNKNOWNS} can be solved together; make the linear unknowns definitions"
        );
        return Err(Problem::new(nonlinear.equation, message, help));
    }
    let zero = graph.number(0.0);
    let mut guesses = Vec::new();
    for Member { unknown, .. } in members {
        let guess = unknown.guess.unwrap_or(zero);
        if graph.reads(guess, reads::HIGHEST | reads::DEFERRED) {
            let message =
                format!("the first guess of `{}` reads an unknown or a rate", unknown.name);
            return Err(Problem::new(&unknown.span, message, "use parameters, states and inputs"));
        }
        guesses.push(guess);
    }
    let nodes: Vec<Node> = members.iter().map(|member| member.node).collect();
    let residuals: Vec<Node> = members.iter().map(|member| member.residual).collect();
    for (member, root) in members.iter().zip(graph.roots(&residuals, &nodes, &guesses)) {
        solved.values[member.number] = root;
        solved.iterated.push((member.number, member.equation.clone()));
    }
    Ok(())
}

/// The equation of each unknown, if it has one.
fn match_unknowns(
    equations: &[&Equation<Term>],
    unknowns: &[Unknown],
    candidates: &[Vec<usize>],
    graph: &mut Graph,
) -> Result<Vec<Option<usize>>> {
    let assigned = assign(candidates, unknowns.len(), |work| {
        graph.spend(work);
        graph.exhausted()
    });
    assigned.map_err(|Unmatched { extra, rival }| {
        if let Err(too_large) = graph.check_size(&equations[extra].span) {
            return too_large;
        }
        let name = unknowns[candidates[extra][0]].name;
        let help = match name.primes {
            0 => "give each unknown an equation that it is in",
            _ => "keep one; where several forces act, add them up in one equation",
        };
        let message = format!("`{name}` has two equations");
        Problem::new(&equations[extra].span, message, help).after(&equations[rival].span)
    })
}

impl Divisor {
    /// For a divisor that is zero at the start.
    pub fn vanishes(&self) -> Problem {
        let unknown = &self.unknown;
        let (message, help) = if !unknown.ends_with('\'') {
            (
                format!("this `solve` is singular at the start: nothing determines `{unknown}`"),
                "check the coefficients, and that the equations say different things",
            )
        } else if self.coupled {
            (
                format!("the mass matrix is singular at the start: nothing determines `{unknown}`"),
                "check the masses, and that the coupled equations say different things",
            )
        } else {
            (
                format!("the mass (the coefficient of `{unknown}`) is zero at the start"),
                "give it a value that is not zero, or drop that term to lower the order",
            )
        };
        Problem::new(&self.equation, message, help)
    }
}
