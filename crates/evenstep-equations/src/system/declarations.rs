//! Sorts statements into equations, definitions and initial values, and finds the states.
//!
//! This is the symbol table of a system. A *variable* is a name with states: `x''` makes the states
//! `x` and `x'`. The graph's builder asks [`Declarations`] what each name means.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::orders::{self, Orders, Raised};
use crate::flat::{Equation, Statements, Term, TermKind, names, parts};
use crate::graph::{Names, Node, Symbol};
use crate::inputs::{Externals, Inputs};
use crate::locality::LocalMap;
use crate::problem::{Problem, Result};
use crate::scope::ParameterScope;
use crate::syntax::{Builtin, Primed, advice};

pub type Statement<'a> = &'a Equation<Term<'a>>;

/// A name that is differentiated somewhere. It and its lower derivatives are states.
pub struct Variable<'a> {
    pub highest: Primed<'a>,
    /// Where the highest derivative is first written.
    pub span: Range<usize>,
    pub first_state: usize,
}

/// `name = …`.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub statement: Statement<'a>,
}

/// A name that follows `solve`.
pub struct Algebraic<'a> {
    pub name: &'a str,
    pub span: Range<usize>,
    pub guess: Option<Statement<'a>>,
}

pub struct Declarations<'a> {
    pub parameters: &'a ParameterScope,
    pub externals: &'a dyn Externals,
    pub variables: Vec<Variable<'a>>,
    variable_numbers: LocalMap<&'a str, usize>,
    pub states: Vec<Primed<'a>>,
    /// The numbers of the states that only events change, which come last.
    pub discrete: LocalMap<&'a str, usize>,
    /// As unknowns, these come after the variables' highest derivatives.
    pub algebraic: Vec<Algebraic<'a>>,
    pub algebraic_numbers: LocalMap<&'a str, usize>,
    pub equations: Vec<Statement<'a>>,
    /// Those of them that follow a `solve`.
    pub constraints: &'a [Equation<Term<'a>>],
    pub definitions: Vec<Definition<'a>>,
    pub definition_numbers: LocalMap<&'a str, usize>,
    /// The nodes of the definitions that have been built.
    pub defined: Vec<Option<Node>>,
    /// By state.
    pub initial_values: Vec<Option<Statement<'a>>>,
    pub inputs: Inputs,
}

impl<'a> Declarations<'a> {
    /// The `own` names hide any `externals` that share them.
    pub fn new(
        statements: &'a Statements<Term<'a>>,
        parameters: &'a ParameterScope,
        externals: &'a dyn Externals,
        own: &FxHashSet<&str>,
    ) -> Result<Self> {
        let is_input = &|name: &str| externals.contains(name) && !own.contains(name);
        let mut declarations = Declarations {
            parameters,
            externals,
            variables: Vec::new(),
            variable_numbers: LocalMap::default(),
            states: Vec::new(),
            discrete: LocalMap::default(),
            algebraic: Vec::new(),
            algebraic_numbers: LocalMap::default(),
            equations: statements.constraints.iter().collect(),
            constraints: &statements.constraints,
            definitions: Vec::new(),
            definition_numbers: LocalMap::default(),
            defined: Vec::new(),
            initial_values: Vec::new(),
            inputs: Inputs::find(statements.expressions(), is_input)?,
        };
        declarations.find_algebraic(statements)?;

        // Tell the definitions from the equations.
        let mut orders = declarations.written_orders(statements)?;
        orders::drop_definitions(statements, &mut orders, |name| declarations.is_free(name))?;
        let is_initial =
            |statement: &Statement| matches!(statement.left.kind(), TermKind::Initial(_));
        for statement in statements.equations.iter().filter(|statement| !is_initial(statement)) {
            match statement.assigned().filter(|name| !orders.contains_key(name)) {
                Some(name) => declarations.classify_assignment(name, statement, &orders)?,
                None => declarations.equations.push(statement),
            }
        }
        declarations.equations.sort_by_key(|equation| equation.span.start);
        declarations.definitions.sort_by_key(|definition| definition.statement.span.start);
        declarations.definition_numbers =
            declarations.definitions.iter().map(|definition| definition.name).zip(0..).collect();
        declarations.defined = vec![None; declarations.definitions.len()];

        // Find the states, and their initial values.
        declarations.find_variables(statements, &orders);
        declarations.find_discrete(statements)?;
        for statement in statements.equations.iter().filter(is_initial) {
            declarations.add_initial_value(statement)?;
        }
        Ok(declarations)
    }

    /// Whether the equations may give this name a meaning.
    fn is_free(&self, name: &str) -> bool {
        self.parameters.find(name).is_none()
            && self.inputs.symbol(Primed::plain(name)).is_none()
            && !self.algebraic_numbers.contains_key(name)
            && self.parameters.check_signal_name(name).is_ok()
    }

    fn find_algebraic(&mut self, statements: &Statements<Term<'a>>) -> Result<()> {
        for (name, term) in statements.unknown_names() {
            if !self.is_free(name) {
                return Err(self.is_taken(name, &term.span()));
            }
            self.algebraic_numbers.insert(name, self.algebraic.len());
            self.algebraic.push(Algebraic { name, span: term.span(), guess: None });
        }
        Ok(())
    }

    /// For each name that is written with primes, the most that it has.
    fn written_orders(&self, statements: &Statements<Term<'a>>) -> Result<Orders<'a>> {
        let mut orders = Orders::default();
        for (Primed { name, primes }, term) in names(statements.sides()) {
            if primes == 0 || self.algebraic_numbers.contains_key(name) {
                continue;
            }
            if !self.is_free(name) {
                let what = match self.parameters.check_signal_name(name) {
                    Ok(()) => "a parameter",
                    Err(_) if name.contains('.') => "a part of something else",
                    Err(_) => "built in",
                };
                let message = format!("`{name}` is {what}, so it cannot be a state");
                let help = match self.parameters.find(name).and(name.split_once('[')) {
                    Some((array, _)) => format!("for its transpose, write `transpose({array})`"),
                    None => {
                        "give the state another name; its initial value is written like `x(0) = 1`"
                            .to_owned()
                    }
                };
                return Err(Problem::new(&term.span(), message, help));
            }
            let order = orders.entry(name).or_default();
            *order = primes.max(*order);
        }
        Ok(orders)
    }

    fn find_variables(&mut self, statements: &Statements<Term<'a>>, written: &Orders<'a>) {
        // Left sides first, so that the states come in the order of their equations.
        let mut highest: Vec<(Primed, Range<usize>)> = Vec::new();
        let lefts = statements.equations.iter().map(|equation| equation.left);
        for (name, term) in names(lefts).chain(names(statements.sides())) {
            if name.primes > 0
                && written.get(name.name) == Some(&name.primes)
                && !self.variable_numbers.contains_key(name.name)
            {
                self.variable_numbers.insert(name.name, highest.len());
                highest.push((name, term.span()));
            }
        }

        // A name that an event assigns and that has no prime is constant between events, unless the
        // equations are short of unknowns without it.
        let targets = statements.events.iter().flat_map(|event| event.targets());
        let assigned: FxHashSet<&str> = targets.map(|(name, _)| name.name).collect();
        let (doubtful, certain): (Vec<_>, Vec<_>) =
            self.raised(statements, written).into_iter().partition(|raised| {
                assigned.contains(raised.name.name) && !written.contains_key(raised.name.name)
            });
        for (group, is_doubtful) in [(certain, false), (doubtful, true)] {
            if is_doubtful && highest.len() + self.algebraic.len() >= self.equations.len() {
                break;
            }
            for Raised { name, term } in group {
                let number = *self.variable_numbers.entry(name.name).or_insert(highest.len());
                match highest.get_mut(number) {
                    Some(known) if known.0.primes >= name.primes => {}
                    Some(known) => *known = (name, term.span()),
                    None => highest.push((name, term.span())),
                }
            }
        }

        for (name, span) in highest {
            self.variables.push(Variable { highest: name, span, first_state: self.states.len() });
            self.states.extend((0..name.primes).map(|primes| Primed { primes, ..name }));
        }
    }

    fn raised(&self, statements: &Statements<Term<'a>>, written: &Orders) -> Vec<Raised<'a>> {
        if !parts(statements.sides()).any(|term| self.is_rate_of_expression(term)) {
            return Vec::new();
        }
        let definition = |name: &str| {
            Some(self.definitions[*self.definition_numbers.get(name)?].statement.right)
        };
        let mut raised = orders::raised(&self.equations, written, definition);
        raised.retain(|raised| self.is_free(raised.name.name));
        raised
    }

    fn is_rate_of_expression(&self, term: Term) -> bool {
        match term.kind() {
            TermKind::Name(name) => {
                name.primes > 0 && self.definition_numbers.contains_key(name.name)
            }
            kind => matches!(kind, TermKind::Rate(_)),
        }
    }

    pub fn variable(&self, name: &str) -> Option<&Variable<'a>> {
        self.variable_numbers.get(name).map(|&index| &self.variables[index])
    }

    fn discrete_state(&self, name: Primed) -> Option<usize> {
        self.discrete.get(name.name).copied().filter(|_| name.primes == 0)
    }

    /// `a = x''` defines `a`, unless something else does: then it is the equation of `x`.
    fn classify_assignment(
        &mut self,
        name: &'a str,
        statement: Statement<'a>,
        orders: &Orders,
    ) -> Result<()> {
        let has_highest_derivative = |side: Term| {
            parts([side]).any(|term| match term.kind() {
                TermKind::Name(read) => {
                    read.primes > 0
                        && orders.get(read.name).is_none_or(|&order| order == read.primes)
                }
                kind => matches!(kind, TermKind::Rate(_)),
            })
        };
        let span = &statement.left.span();
        let earlier = self.definition_numbers.get(name).copied();
        if earlier.is_none() && self.is_free(name) {
            self.definition_numbers.insert(name, self.definitions.len());
            self.definitions.push(Definition { name, statement });
        } else if has_highest_derivative(statement.right) {
            self.equations.push(statement);
        } else if let Some(index) = earlier {
            let first = std::mem::replace(&mut self.definitions[index].statement, statement);
            if !has_highest_derivative(first.right) {
                let message = format!("`{name}` is defined twice");
                return Err(Problem::new(span, message, "rename or remove one").after(&first.span));
            }
            self.equations.push(first);
        } else {
            return Err(self.is_taken(name, span));
        }
        Ok(())
    }

    /// Says why a name that is not free cannot be given a value.
    fn is_taken(&self, name: &str, span: &Range<usize>) -> Problem {
        let twice = |other: &str, help: &str| {
            Problem::new(span, format!("`{name}` is defined twice: {other}"), help)
        };
        if self.inputs.symbol(Primed::plain(name)).is_some() {
            let help = "choose another name; equations act on particles through a `field`";
            twice("the particles, an input or a block give it", help)
        } else if self.algebraic_numbers.contains_key(name) {
            twice("a `solve` finds it", "keep one, or put this equation in that `solve`")
        } else if let Err(message) = self.parameters.check_signal_name(name) {
            Problem::new(span, message, "choose another name")
        } else {
            twice("it is a parameter too", "rename or remove one")
        }
    }

    fn add_initial_value(&mut self, statement: Statement<'a>) -> Result<()> {
        let TermKind::Initial(name) = statement.left.kind() else { return Ok(()) };
        let span = &statement.left.span();
        let slot = match self.algebraic_numbers.get(name.name).filter(|_| name.primes == 0) {
            Some(&unknown) => &mut self.algebraic[unknown].guess,
            None => {
                let state = self.state(name, span)?;
                &mut self.initial_values[state]
            }
        };
        match slot.replace(statement) {
            Some(earlier) => {
                let message = format!("`{name}(0)` is given twice");
                Err(Problem::new(span, message, "keep one").after(&earlier.span))
            }
            None => Ok(()),
        }
    }

    /// The number of the state that `name(0)` starts.
    fn state(&self, name: Primed, span: &Range<usize>) -> Result<usize> {
        let base = name.name;
        if let Some(state) = self.discrete_state(name) {
            return Ok(state);
        }
        match self.variable(base) {
            Some(variable) if name.primes < variable.highest.primes => {
                Ok(variable.first_state + name.primes)
            }
            Some(Variable { highest, .. }) => {
                let message = format!("`{name}` is not a state, so it has no initial value");
                let help =
                    format!("the equation gives `{highest}`; remove this, or raise its order");
                Err(Problem::new(span, message, help))
            }
            None => {
                let states = self.variables.iter().map(|variable| variable.highest.name);
                let near =
                    evenstep_diagnostics::nearest(base, states).filter(|_| !base.contains('['));
                let guess = near.map(|near| format!("did you mean `{near}`? Otherwise "));
                let help = match base.contains('[') {
                    true => "give initial values over the same range as the equations".to_owned(),
                    false => format!(
                        "{}add an equation for `{name}'`; a time derivative is written with a prime",
                        guess.unwrap_or_default()
                    ),
                };
                let message = format!("`{name}` has an initial value but no equation");
                Err(Problem::new(span, message, help))
            }
        }
    }

    /// The names that its statements give a value to.
    pub fn own_names(&self) -> impl Iterator<Item = &'a str> {
        let states = self.states.iter().filter(|state| state.primes == 0).map(|state| state.name);
        let definitions = self.definitions.iter().map(|definition| definition.name);
        states.chain(definitions).chain(self.algebraic.iter().map(|unknown| unknown.name))
    }
}

impl Names for Declarations<'_> {
    fn symbol(&self, name: Primed) -> Option<Symbol> {
        let algebraic = || {
            let number = self.algebraic_numbers.get(name.name).filter(|_| name.primes == 0)?;
            Some(Symbol::Highest((self.variables.len() + number) as u32))
        };
        match self.variable_numbers.get(name.name).map(|&index| (index, &self.variables[index])) {
            Some((index, variable)) if variable.highest == name => {
                Some(Symbol::Highest(index as u32))
            }
            Some((_, variable)) => Some(Symbol::State((variable.first_state + name.primes) as u32)),
            None if name.name == "t" => Some(Symbol::Time),
            None => (self.discrete_state(name).map(|state| Symbol::State(state as u32)))
                .or_else(algebraic)
                .or_else(|| self.inputs.symbol(name))
                .or_else(|| self.parameters.symbol(name)),
        }
    }

    fn is_differentiable(&self, name: &str) -> bool {
        self.definition_numbers.contains_key(name) || self.algebraic_numbers.contains_key(name)
    }

    fn definition(&self, name: Primed, span: &Range<usize>) -> Result<Node> {
        if let Some(node) = self.definition_numbers.get(name.name).and_then(|&i| self.defined[i]) {
            return Ok(node);
        }
        if let Some((_, arguments)) = Builtin::find(name.name) {
            let help = format!("write `{name}({arguments})`, or add `{name}` to [parameters]");
            return Err(Problem::new(span, format!("`{name}` is a function"), help));
        }
        if self.parameters.callables().any(|known| known == name.name) {
            let help = format!("give it its arguments, as in `{name}(t)`");
            return Err(Problem::new(span, format!("`{name}` is a function"), help));
        }
        let externals = self.externals.known();
        let others = self.parameters.all().iter().chain(&externals).map(String::as_str);
        let known = others.chain(self.own_names().map(|own| own as &str)).chain(["t", "pi"]);
        let remedy =
            &format!("add it to [parameters], define it, or give it an equation (`{name}' = …`)");
        Err(Problem::unknown_name(span, name.name, known, remedy))
    }

    fn initial(&self, name: Primed, span: &Range<usize>) -> Result<Symbol> {
        if self.variable(name.name).is_none() && self.discrete_state(name).is_none() {
            let message = format!("`{name}` is not a state, so `{name}(0)` has no meaning");
            let is_value = self.symbol(name).is_some() || self.is_differentiable(name.name);
            return Err(Problem::new(
                span,
                message,
                advice::not_a_function(name.name, &[], is_value),
            ));
        }
        Ok(Symbol::Initial(self.state(name, span)? as u32))
    }

    fn rate(&self, symbol: Symbol, span: &Range<usize>) -> Result<Option<Symbol>> {
        match symbol {
            Symbol::State(state) => {
                let name = self.states[state as usize];
                Ok(self.symbol(Primed { primes: name.primes + 1, ..name }))
            }
            Symbol::Input(input) => {
                Err(Inputs::takes_no_prime(&self.inputs.all()[input as usize].name, span))
            }
            _ => Ok(None),
        }
    }
}
