//! Writes out calls: of built-in functions, of the user's functions, and of look-up tables.

use std::ops::Range;
use std::rc::Rc;

use evenstep_diagnostics::{counted, nearest};

use super::names::{Local, check_rank};
use super::{Flattener, Value};
use crate::flat::{TermId, TermKind};
use crate::graph::{Binary, Unary};
use crate::problem::{Problem, Result};
use crate::shape::{Array, Shape};
use crate::syntax::tree::{Expression, Function, Kind};
use crate::syntax::{Builtin, Primed, advice, check_name, parse_document};

/// A call of a built-in function, with its arguments flattened.
struct Call<'c> {
    name: &'c str,
    /// The arguments as the manual writes them.
    signature: &'c str,
    arguments: Vec<Value>,
    span: &'c Range<usize>,
}

impl Call<'_> {
    /// An argument that must be a vector of N.
    fn vector<const N: usize>(&self, place: usize) -> Result<[TermId; N]> {
        let Array { shape, elements } = &self.arguments[place];
        let vector = elements[..].try_into().ok().filter(|_| shape.rank() == 1);
        vector.ok_or_else(|| self.wrong_shape(place, &Shape::of_lengths(&[N]).to_string()))
    }

    fn wrong_shape(&self, place: usize, wanted: &str) -> Problem {
        let Call { name, signature, .. } = self;
        let argument = signature.split(", ").nth(place).unwrap_or_default();
        let found = &self.arguments[place].shape;
        let message =
            format!("in `{name}({signature})`, `{argument}` is {found}, but must be {wanted}");
        let help = "a state takes the shape of its initial value, as in `w(0) = [0, 0, 0]`";
        Problem::new(self.span, message, help)
    }
}

fn wrong_arity(name: &str, signature: &str, span: &Range<usize>) -> Problem {
    let message = format!("`{name}` has the wrong number of arguments");
    Problem::new(span, message, format!("write `{name}({signature})`"))
}

impl<'a> Flattener<'a> {
    pub(super) fn declare_functions(&mut self, functions: &[Function<'a>]) -> Result<()> {
        for function @ Function { name, arguments, span, .. } in functions {
            let refuse = |message: String, help: &str| Err(Problem::new(span, message, help));
            if let Err(message) = check_name(self.parameters.local_name(name)) {
                return refuse(message, "give the function another name");
            }
            if self.own.contains_key(name) || self.parameters.contains(name) {
                let help = match arguments[..] {
                    ["t"] => format!("write just `{name}`: signals depend on time by themselves"),
                    _ => format!("rename the function; for a product, write `{name}*(…)`"),
                };
                return refuse(format!("`{name}` is both a function and a value"), &help);
            }
            if self.parameters.table(name).is_some() {
                return refuse(
                    format!("`{name}` is defined twice: it is a table too"),
                    "rename one",
                );
            }
            let is_bad = |&(place, argument): &(usize, &&str)| {
                arguments[..place].contains(argument) || argument.contains('.')
            };
            if let Some((_, argument)) = arguments.iter().enumerate().find(is_bad) {
                let help = "give each argument a plain name of its own";
                return refuse(format!("`{argument}` cannot be an argument here"), help);
            }
            if let Some(earlier) = self.functions.insert(name, Rc::new(function.clone())) {
                let twice = Problem::new(span, format!("`{name}` is defined twice"), "keep one");
                return Err(twice.after(&earlier.span));
            }
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        callee: &Expression<'a>,
        arguments: &[Expression<'a>],
        span: &Range<usize>,
    ) -> Result<Value> {
        let is_at_zero = matches!(arguments, [Expression { kind: Kind::Number(0.0), .. }]);
        if let Some(name) = callee.plain_name() {
            // `sum(0)` is an initial value if the model has a state called `sum`.
            let is_state = is_at_zero && self.own.contains_key(name);
            let builtin =
                Builtin::find(name).filter(|(builtin, _)| builtin.is_elementary() || !is_state);
            if let Some((builtin, signature)) = builtin {
                return self.builtin(builtin, name, signature, arguments, span);
            }
            if !is_state && let Some(value) = self.call_defined(name, arguments, span)? {
                return Ok(value);
            }
        }
        let is_parameter =
            |name: &str| !self.own.contains_key(name) && self.parameters.has_array(name);
        if is_at_zero && !callee.plain_name().is_some_and(is_parameter) {
            let value = self.expression(callee)?;
            return self.each_name(value, span, "only a state has an initial value", |name| {
                TermKind::Initial(name)
            });
        }
        Err(self.not_a_function(callee, arguments))
    }

    fn not_a_function(&mut self, callee: &Expression<'a>, arguments: &[Expression<'a>]) -> Problem {
        let name = callee.referent().expect("the parser calls only names");
        let is_value = self.is_known(name.name) && !name.name.contains('.');
        let mut defined: Vec<&str> = self.functions.keys().copied().collect();
        defined.extend(self.parameters.callables());
        defined.sort_unstable();
        let help = match defined
            .iter()
            .copied()
            .find(|&known| known == name.name)
            .or_else(|| nearest(name.name, defined))
            .filter(|_| !is_value)
        {
            Some(near) if near == name.name => {
                format!("for its derivative, write `diff({near}(x), x)`")
            }
            Some(near) => format!("did you mean `{near}`?"),
            None if self.parameters.has_array(name.name) => {
                format!(
                    "an element is written like `{name}[0]`, and a product `{name}*(…)` or `{name} @ (…)`"
                )
            }
            None => advice::not_a_function(&name.to_string(), arguments, is_value),
        };
        Problem::new(&callee.span, format!("`{name}` is not a function"), help)
    }

    /// Turns each element, which must be a name, into another term of that name.
    fn each_name(
        &mut self,
        mut value: Value,
        span: &Range<usize>,
        otherwise: &str,
        convert: impl Fn(Primed) -> TermKind<Primed>,
    ) -> Result<Value> {
        for element in &mut value.elements {
            let Some(Primed { name, primes }) = self.flat.term(*element).as_name() else {
                let help = "define it on a line of its own, as `z = …`, and use that name here";
                return Err(Problem::new(span, otherwise, help));
            };
            let name = name.to_owned();
            *element = self.at(span).push(convert(Primed { name: &name, primes }));
        }
        Ok(value)
    }

    fn arguments(&mut self, arguments: &[Expression<'a>]) -> Result<Vec<Value>> {
        arguments.iter().map(|argument| self.expression(argument)).collect()
    }

    /// A call of one of the model's functions or tables, if it has one of this name.
    fn call_defined(
        &mut self,
        name: &'a str,
        arguments: &[Expression<'a>],
        span: &Range<usize>,
    ) -> Result<Option<Value>> {
        let wrong_count = |wanted: usize| {
            let message = format!("`{name}` takes {}", counted(wanted, "argument"));
            Err(Problem::new(span, message, format!("this call has {}", arguments.len())))
        };
        let parameters = self.parameters;
        if let Some(table) = parameters.table(name) {
            if arguments.len() != table.axes.len() {
                return wrong_count(table.axes.len());
            }
            let values = self.arguments(arguments)?;
            let point: Vec<&Value> = values.iter().collect();
            return self
                .each(&point, span, |algebra, point| algebra.interpolate(table, point))
                .map(Some);
        }

        // Inside a function of `[system]`, a name means another of those.
        let own = self.functions.get(name).filter(|_| self.foreign_call.is_none()).cloned();
        let is_foreign = own.is_none();
        let function = match (own, parameters.function(name)) {
            (Some(function), _) => function,
            (None, Some(text)) => Rc::new(parse_document(text)?.functions.remove(0)),
            (None, None) => return Ok(None),
        };
        if arguments.len() != function.arguments.len() {
            return wrong_count(function.arguments.len());
        }
        let values = self.arguments(arguments)?;
        if !is_foreign || self.foreign_call.is_some() {
            return self.write_out(&function, values, span).map(Some);
        }

        // That function's places are in another text, so its terms and faults point at this call.
        self.foreign_call = Some(span.clone());
        let outcome = self.write_out(&function, values, span);
        self.foreign_call = None;
        outcome.map(Some).map_err(|problem| {
            Problem::new(span, format!("in `{name}`: {}", problem.message), problem.help)
        })
    }

    /// The body of a function, in which only its own arguments are bound.
    fn write_out(
        &mut self,
        function: &Function<'a>,
        values: Vec<Value>,
        span: &Range<usize>,
    ) -> Result<Value> {
        if let Some(first) = self.calls.iter().position(|&caller| caller == function.name) {
            let cycle = self.calls[first..].join(" → ");
            let message = format!("a function cannot call itself: {cycle} → {}", function.name);
            let help =
                "write the repeats with `for` or `sum`, or an implicit equation with `solve`";
            return Err(Problem::new(span, message, help));
        }
        let callers_frame = std::mem::replace(&mut self.frame, self.locals.len());
        let bound = values.into_iter().map(|value| Local::Argument(Rc::new(value)));
        self.locals.extend(function.arguments.iter().copied().zip(bound));
        self.calls.push(function.name);
        let outcome = self.expression(&function.body);
        self.calls.pop();
        self.locals.truncate(self.frame);
        self.frame = callers_frame;
        outcome
    }

    fn builtin(
        &mut self,
        builtin: Builtin,
        name: &str,
        signature: &str,
        arguments: &[Expression<'a>],
        span: &Range<usize>,
    ) -> Result<Value> {
        if !builtin.arity().contains(&arguments.len()) {
            return Err(wrong_arity(name, signature, span));
        }

        if builtin == Builtin::Noise {
            return self.noise(span).map(Array::number);
        }

        // These do not flatten all their arguments in the usual way.
        let values = match (builtin, &arguments[0].kind) {
            (Builtin::Sum | Builtin::Folded(_), Kind::Comprehension(body, loops)) => {
                let kind = if let Builtin::Folded(kind) = builtin { kind } else { Binary::Add };
                let values = self.repeated(body, loops)?;
                return self.combine(kind, &values, span);
            }
            (Builtin::If, _) => {
                let condition = self.expression(&arguments[0])?;
                let truth =
                    condition.shape.is_number().then(|| self.settled(condition.elements[0]));
                if let Some(truth) = truth.flatten() {
                    return self.expression(&arguments[if truth { 1 } else { 2 }]);
                }
                [vec![condition], self.arguments(&arguments[1..])?].concat()
            }
            _ => self.arguments(arguments)?,
        };
        let call = Call { name, signature, arguments: values, span };
        if builtin == Builtin::Diff {
            return self.partial_derivatives(&call, &arguments[1].span);
        }
        self.apply(builtin, call)
    }

    /// Combines some values element by element. A sum of none is 0.
    fn combine(&mut self, kind: Binary, values: &[Value], span: &Range<usize>) -> Result<Value> {
        if values.is_empty() && kind != Binary::Add {
            return Err(Problem::new(span, "this range is empty", "give it at least one value"));
        }
        let operands: Vec<&Value> = values.iter().collect();
        self.reserve(values.iter().map(|value| value.elements.len()).sum(), span)?;
        self.each(&operands, span, |algebra, terms| match terms {
            [] => algebra.number(0.0),
            _ => algebra.fold(kind, terms),
        })
    }

    /// `diff` of each element by each name, which for vectors is a gradient or a Jacobian.
    fn partial_derivatives(&mut self, call: &Call, variables_at: &Range<usize>) -> Result<Value> {
        let [expressions, variables] = [0, 1].map(|place| &call.arguments[place]);
        let is_name =
            |&id: &TermId| self.flat.term(id).as_name().is_some_and(|name| name.name != "pi");
        if !variables.elements.iter().all(is_name) {
            let message = "the second argument of `diff` must be a name";
            let help = "give it a state, a parameter, a definition or `t`";
            return Err(Problem::new(variables_at, message, help));
        }
        let shape = expressions.shape.then(&variables.shape);
        check_rank(&shape, call.span)?;
        self.reserve(shape.size(), call.span)?;
        let mut algebra = self.at(call.span);
        let mut elements = Vec::new();
        for &expression in &expressions.elements {
            let by = |&variable: &TermId| algebra.push(TermKind::Diff(expression, variable));
            elements.extend(variables.elements.iter().map(by));
        }
        Ok(Array { shape, elements })
    }

    fn apply(&mut self, builtin: Builtin, mut call: Call) -> Result<Value> {
        let span = call.span;
        let all: Vec<&Value> = call.arguments.iter().collect();
        let first = all[0];
        self.reserve(2 * first.elements.len(), span)?;
        let mut algebra = self.at(span);
        Ok(match builtin {
            // Functions of each element.
            Builtin::Unary(kind) => {
                self.each(&all, span, |algebra, x| algebra.unary(kind, x[0]))?
            }
            Builtin::Folded(kind) | Builtin::Binary(kind) if all.len() > 1 => {
                self.combine(kind, &call.arguments, span)?
            }
            Builtin::Clamp => {
                self.each(&all, span, |algebra, x| algebra.clamp(x[0], x[1], x[2]))?
            }
            Builtin::If => self.each(&all, span, |algebra, x| algebra.choice(x[0], x[1], x[2]))?,
            Builtin::Ceil => self.each(&all, span, |algebra, x| algebra.ceil(x[0]))?,
            Builtin::Round => self.each(&all, span, |algebra, x| algebra.round(x[0]))?,
            Builtin::Wrap => self.each(&all, span, |algebra, x| algebra.wrap(x[0]))?,
            Builtin::Delay => self.delay(&all, span)?,
            Builtin::Previous => {
                let value = call.arguments.remove(0);
                self.each_name(value, span, "`previous` takes one name", |name| {
                    TermKind::Previous(name)
                })?
            }

            // Functions of a whole array.
            Builtin::Folded(_) | Builtin::Binary(_) if first.shape.is_number() => {
                return Err(wrong_arity(call.name, call.signature, span));
            }
            Builtin::Folded(kind) | Builtin::Binary(kind) => {
                Array::number(algebra.fold(kind, &first.elements))
            }
            Builtin::Sum => Array::number(algebra.fold(Binary::Add, &first.elements)),
            Builtin::Norm => {
                let square = algebra.squared_norm(&first.elements);
                Array::number(algebra.unary(Unary::Sqrt, square))
            }
            Builtin::Dot if first.shape.lengths() != all[1].shape.lengths() => {
                return Err(call.wrong_shape(1, &format!("{}, as `a` is", first.shape)));
            }
            Builtin::Dot => {
                let pairs = first.elements.iter().copied().zip(all[1].elements.iter().copied());
                Array::number(algebra.dot(pairs))
            }
            Builtin::Transpose => match first.shape.axes[..] {
                [rows, columns] => {
                    let column = |column| first.elements[column..].iter().step_by(columns.length);
                    let elements = (0..columns.length).flat_map(column).copied().collect();
                    Array { shape: Shape { axes: vec![columns, rows] }, elements }
                }
                [] | [_] => first.clone(),
                _ => return Err(call.wrong_shape(0, "a matrix")),
            },
            Builtin::Diagonal => {
                let [axis] = first.shape.axes[..] else {
                    return Err(call.wrong_shape(0, "a vector"));
                };
                let zero = algebra.number(0.0);
                let shape = Shape { axes: vec![axis, axis] };
                if shape.size() > super::MAX_ELEMENTS {
                    return Err(self.give_up(span));
                }
                let mut elements = vec![zero; shape.size()];
                let diagonal = elements.iter_mut().step_by(axis.length + 1);
                diagonal.zip(&first.elements).for_each(|(entry, &element)| *entry = element);
                Array { shape, elements }
            }

            // Functions of vectors in space.
            Builtin::Cross => {
                let elements = algebra.cross(call.vector(0)?, call.vector(1)?).into();
                Array { shape: first.shape.broadcast(&all[1].shape).unwrap_or_default(), elements }
            }
            Builtin::Rotate => {
                let elements = algebra.rotate(call.vector(0)?, call.vector(1)?).into();
                Array { shape: all[1].shape.clone(), elements }
            }
            Builtin::QuaternionProduct => {
                let elements = algebra.quaternion_product(call.vector(0)?, call.vector(1)?).into();
                Array { shape: first.shape.broadcast(&all[1].shape).unwrap_or_default(), elements }
            }
            Builtin::QuaternionRate => {
                let elements = algebra.quaternion_rate(call.vector(0)?, call.vector(1)?).into();
                Array { shape: first.shape.clone(), elements }
            }
            Builtin::EulerAngles => Array::vector(algebra.euler_angles(call.vector(0)?).into()),
            Builtin::Diff | Builtin::Noise => unreachable!("these are no functions of values"),
        })
    }
}
