//! Statements about single numbers, as `flatten` leaves them.
//!
//! Loops are unrolled, functions are written out, and an array has become a name for each element.
//! The *terms* of all the statements are in one list, each after its operands, and statements may
//! share them. Nothing that reads them recurses, so a sum of any length is safe.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use crate::graph::{Binary, Unary};
use crate::ordering::reached_from;
use crate::problem::{Problem, Result};
use crate::syntax::Primed;

/// How many terms may be visited in all. Elements that share a long sum each visit the whole of it.
const MAX_VISITS: usize = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);

impl TermId {
    /// Its place in a list by term.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a term is. `N` is the type of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermKind<N> {
    Number(f64),
    Name(N),
    /// `x(0)`.
    Initial(N),
    /// `previous(x)`.
    Previous(N),
    Unary(Unary, TermId),
    Binary(Binary, TermId, TermId),
    Power(TermId, TermId),
    If(TermId, TermId, TermId),
    /// `diff(expression, name)`.
    Diff(TermId, TermId),
    /// The total time derivative of something that is not a name.
    Rate(TermId),
    /// The entry with this number of one of the text's [`Term::column`]s.
    Load(u32, TermId),
    /// The second term, which is the number of the first's interval among the edges in such a column.
    Interval(u32, TermId, TermId),
}

impl<N> TermKind<N> {
    pub fn operands(&self) -> impl Iterator<Item = TermId> + use<N> {
        use TermKind::*;
        let operands = match *self {
            Number(_) | Name(_) | Initial(_) | Previous(_) => [None; 3],
            Unary(_, a) | Rate(a) | Load(_, a) => [Some(a), None, None],
            Binary(_, a, b) | Power(a, b) | Diff(a, b) | Interval(_, a, b) => {
                [Some(a), Some(b), None]
            }
            If(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }

    fn with_name<M>(self, convert: impl FnOnce(N) -> M) -> TermKind<M> {
        use TermKind::*;
        match self {
            Name(name) => Name(convert(name)),
            Initial(name) => Initial(convert(name)),
            Previous(name) => Previous(convert(name)),
            Number(value) => Number(value),
            Unary(kind, a) => Unary(kind, a),
            Binary(kind, a, b) => Binary(kind, a, b),
            Power(a, b) => Power(a, b),
            If(a, b, c) => If(a, b, c),
            Diff(a, b) => Diff(a, b),
            Rate(a) => Rate(a),
            Load(column, a) => Load(column, a),
            Interval(edges, a, b) => Interval(edges, a, b),
        }
    }
}

/// A name, as a stretch of [`Flat::spellings`].
#[derive(Clone, Copy, Debug)]
struct Spelling {
    start: u32,
    end: u32,
    primes: u8,
}

#[derive(Clone, Debug)]
struct Stored {
    kind: TermKind<Spelling>,
    span: Range<u32>,
}

/// `left = right`. `T` is the type of its terms.
#[derive(Clone, Debug)]
pub struct Equation<T> {
    pub left: T,
    pub right: T,
    pub span: Range<usize>,
}

/// `when condition: name = value, …`.
#[derive(Clone, Debug)]
pub struct Event<T> {
    pub condition: T,
    /// The left side of each is a name.
    pub assignments: Vec<Equation<T>>,
    /// Whether it adds a row.
    pub records: bool,
    /// From `when` to the end of the condition.
    pub span: Range<usize>,
}

/// `delay(signal, time, longest)` of one number.
#[derive(Clone, Debug)]
pub struct Delay {
    /// In that order.
    pub arguments: [TermId; 3],
    pub value: TermId,
    pub span: Range<usize>,
}

/// All the statements of a text.
#[derive(Clone, Debug)]
pub struct Statements<T> {
    /// The differential equations, the definitions and the initial values.
    pub equations: Vec<Equation<T>>,
    pub events: Vec<Event<T>>,
    /// The names that follow `solve`, and the equations that follow those.
    pub unknowns: Vec<T>,
    pub constraints: Vec<Equation<T>>,
}

impl<T> Default for Statements<T> {
    fn default() -> Self {
        Statements {
            equations: Vec::new(),
            events: Vec::new(),
            unknowns: Vec::new(),
            constraints: Vec::new(),
        }
    }
}

#[derive(Debug, Default)]
pub struct Flat {
    terms: Vec<Stored>,
    /// The names of the terms, one after another.
    spellings: String,
    /// The points and values of the tables that it reads.
    columns: Vec<Arc<[f64]>>,
    pub statements: Statements<TermId>,
    pub delays: Vec<Delay>,
    /// How many terms its searches have found in all.
    visits: Cell<usize>,
}

impl Flat {
    pub fn push(&mut self, kind: TermKind<Primed>, span: &Range<usize>) -> TermId {
        let kind = kind.with_name(|Primed { name, primes }| {
            let start = self.spellings.len() as u32;
            self.spellings.push_str(name);
            Spelling { start, end: self.spellings.len() as u32, primes: primes as u8 }
        });
        self.terms.push(Stored { kind, span: span.start as u32..span.end as u32 });
        TermId(self.terms.len() as u32 - 1)
    }

    /// Adds a term like another, on what `new` gives for each of its operands.
    pub fn copy(&mut self, id: TermId, new: impl Fn(TermId) -> TermId) -> TermId {
        use TermKind::*;
        let mut term = self.terms[id.0 as usize].clone();
        match &mut term.kind {
            Number(_) | Name(_) | Initial(_) | Previous(_) => {}
            Unary(_, a) | Rate(a) | Load(_, a) => *a = new(*a),
            Binary(_, a, b) | Power(a, b) | Diff(a, b) | Interval(_, a, b) => {
                [*a, *b] = [*a, *b].map(new)
            }
            If(a, b, c) => [*a, *b, *c] = [*a, *b, *c].map(new),
        }
        self.terms.push(term);
        TermId(self.terms.len() as u32 - 1)
    }

    /// The number of a column, which is added if it is new.
    pub fn add_column(&mut self, numbers: &Arc<[f64]>) -> u32 {
        let known = self.columns.iter().position(|known| Arc::ptr_eq(known, numbers));
        known.unwrap_or_else(|| {
            self.columns.push(Arc::clone(numbers));
            self.columns.len() - 1
        }) as u32
    }

    /// Roughly how much memory it takes, as a number of terms.
    pub fn size(&self) -> usize {
        self.terms.len().max(self.spellings.len() / size_of::<Stored>())
    }

    pub fn term(&self, id: TermId) -> Term<'_> {
        Term { flat: self, id }
    }

    /// The last terms, from the one that was next when `term_count` gave `first`.
    pub fn terms_from(&self, first: usize) -> impl Iterator<Item = Term<'_>> {
        (first..self.terms.len()).map(|id| self.term(TermId(id as u32)))
    }

    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    pub fn statements(&self) -> Statements<Term<'_>> {
        let equations = |all: &[Equation<TermId>]| {
            let resolve = |Equation { left, right, span }: &Equation<TermId>| Equation {
                left: self.term(*left),
                right: self.term(*right),
                span: span.clone(),
            };
            all.iter().map(resolve).collect()
        };
        let event = |event: &Event<TermId>| Event {
            condition: self.term(event.condition),
            assignments: equations(&event.assignments),
            records: event.records,
            span: event.span.clone(),
        };
        Statements {
            equations: equations(&self.statements.equations),
            events: self.statements.events.iter().map(event).collect(),
            unknowns: self.statements.unknowns.iter().map(|&id| self.term(id)).collect(),
            constraints: equations(&self.statements.constraints),
        }
    }

    /// The `roots` and all the terms under them, each after its operands. The search does not enter
    /// a term that `is_known`.
    fn search(&self, roots: Vec<TermId>, is_known: impl Fn(TermId) -> bool) -> Vec<TermId> {
        let operands = |id: u32| self.terms[id as usize].kind.operands().map(|operand| operand.0);
        let roots = roots.into_iter().map(|root| root.0).collect();
        let found = reached_from(roots, |id| !is_known(TermId(id)), operands);
        self.visits.set(self.visits.get() + found.len());
        found.into_iter().map(TermId).collect()
    }
}

/// A term, with all that is under it.
#[derive(Clone, Copy, Debug)]
pub struct Term<'f> {
    flat: &'f Flat,
    pub id: TermId,
}

impl<'f> Term<'f> {
    #[inline]
    pub fn kind(self) -> TermKind<Primed<'f>> {
        self.flat.terms[self.id.0 as usize].kind.with_name(|spelling| Primed {
            name: &self.flat.spellings[spelling.start as usize..spelling.end as usize],
            primes: spelling.primes.into(),
        })
    }

    /// The bytes of text that it and its operands cover.
    pub fn span(self) -> Range<usize> {
        let span = &self.flat.terms[self.id.0 as usize].span;
        span.start as usize..span.end as usize
    }

    pub fn as_name(self) -> Option<Primed<'f>> {
        if let TermKind::Name(name) = self.kind() { Some(name) } else { None }
    }

    pub fn column(self, number: u32) -> &'f Arc<[f64]> {
        &self.flat.columns[number as usize]
    }

    /// Another term of the same text.
    pub fn other(self, id: TermId) -> Term<'f> {
        self.flat.term(id)
    }

    /// Itself and the terms under it, in the order of the text, without those that are known.
    pub fn parts_unless(self, is_known: impl Fn(TermId) -> bool) -> Vec<TermId> {
        self.flat.search(vec![self.id], is_known)
    }

    /// Fails once the searches of its text have taken too long.
    pub fn check_work(self) -> Result<()> {
        if self.flat.visits.get() <= MAX_VISITS {
            return Ok(());
        }
        let help = "give a sum or a norm that many elements read a name of its own";
        Err(Problem::new(&self.span(), "the equations are too large", help))
    }
}

/// The `roots` and the terms under them, each once and in the order of the text.
pub fn parts<'f>(roots: impl IntoIterator<Item = Term<'f>>) -> impl Iterator<Item = Term<'f>> {
    let mut roots = roots.into_iter().peekable();
    let first = roots.peek().copied();
    let ids = roots.map(|root| root.id).collect();
    let found = first.map(|first| first.flat.search(ids, |_| false)).unwrap_or_default();
    found.into_iter().filter_map(move |id| Some(first?.other(id)))
}

/// The names under the `roots`, each with its term.
pub fn names<'f>(
    roots: impl IntoIterator<Item = Term<'f>>,
) -> impl Iterator<Item = (Primed<'f>, Term<'f>)> {
    parts(roots).filter_map(|term| Some((term.as_name()?, term)))
}

impl<'f> Equation<Term<'f>> {
    pub fn sides(&self) -> [Term<'f>; 2] {
        [self.left, self.right]
    }

    /// The name on its left, if that is one name with no primes.
    pub fn assigned(&self) -> Option<&'f str> {
        self.left.as_name().filter(|name| name.primes == 0).map(|name| name.name)
    }
}

impl<'f> Event<Term<'f>> {
    /// The condition, and then the values that it assigns.
    pub fn expressions(&self) -> impl Iterator<Item = Term<'f>> {
        let values = self.assignments.iter().map(|assignment| assignment.right);
        std::iter::once(self.condition).chain(values)
    }

    /// The names that it assigns, each with its term.
    pub fn targets(&self) -> impl Iterator<Item = (Primed<'f>, Term<'f>)> {
        self.assignments.iter().filter_map(|each| Some((each.left.as_name()?, each.left)))
    }
}

impl<'f> Statements<Term<'f>> {
    /// Both sides of every equation, with those of `solve`.
    pub fn sides(&self) -> impl Iterator<Item = Term<'f>> {
        self.equations.iter().chain(&self.constraints).flat_map(Equation::sides)
    }

    /// Those, and the expressions of the events.
    pub fn expressions(&self) -> impl Iterator<Item = Term<'f>> {
        self.sides().chain(self.events.iter().flat_map(Event::expressions))
    }

    /// For the equations of a block, which has no events.
    pub fn refuse_events(&self) -> Result<()> {
        let Some(event) = self.events.first() else { return Ok(()) };
        let help = "only [system] has events; here `if(condition, a, b)` can switch a value";
        Err(Problem::new(&event.span, "`when` cannot be used in a block or a filter", help))
    }

    /// The names that follow `solve`, each with its term.
    pub fn unknown_names(&self) -> impl Iterator<Item = (&'f str, Term<'f>)> {
        self.unknowns.iter().filter_map(|&term| Some((term.as_name()?.name, term)))
    }
}
