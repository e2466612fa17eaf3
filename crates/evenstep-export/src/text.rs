//! Names, comments and numbers in C. Whatever a model's text holds, it never becomes code.

use std::collections::HashSet;

use evenstep_diagnostics::printable;
use evenstep_runtime::timeline::{Stamp, TICK};

/// How each file starts.
pub const MARK: &str = "/* Written by `evenstep export`.";

/// The keywords of C and C++, and the short names that compilers or the usual headers define as macros.
const RESERVED: &str = "I alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    char8_t char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast \
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum errno \
    explicit export extern false far float for friend goto i386 if imaginary inline int linux long mips \
    mutable namespace near new noexcept noreturn not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires restrict return short signed sizeof static static_assert \
    static_cast stderr stdin stdout struct sun switch template this thread_local throw true try typedef \
    typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile wchar_t while xor \
    xor_eq";

/// From α to ω, with the final sigma.
const GREEK: &str = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi \
    rho sigma sigma tau upsilon phi chi psi omega";

const ITEMS_ON_A_LINE: usize = 8;

/// As near to the name as C allows: `θ'` becomes `theta_dot`, and `nav.p[0]` becomes `nav_p_0`.
pub fn identifier(name: &str) -> String {
    let greek = |first: char, letter: char| GREEK.split(' ').nth(letter as usize - first as usize);
    let spelt = name.chars().map(|letter| match letter {
        _ if letter.is_ascii_alphanumeric() => letter.to_string(),
        '\'' => "_dot".to_owned(),
        'α'..='ω' => greek('α', letter).unwrap_or_default().to_owned(),
        'Α'..='Ω' => {
            let (initial, rest) = greek('Α', letter).unwrap_or("_").split_at(1);
            initial.to_uppercase() + rest
        }
        _ if letter.is_alphanumeric() => format!("u{:04x}", u32::from(letter)),
        _ => "_".to_owned(),
    });
    let spelt = String::from_iter(spelt);
    let joined = Vec::from_iter(spelt.split('_').filter(|part| !part.is_empty())).join("_");
    let starts_well = joined.starts_with(|letter: char| letter.is_ascii_alphabetic());
    if starts_well { joined } else { format!("x{joined}") }
}

/// Distinct names for the fields of one struct. A name that C allows as it is goes first.
pub fn field_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names = Vec::from_iter(names);
    let mut fields = Vec::from_iter(names.iter().map(|name| identifier(name)));
    let mut order = Vec::from_iter(0..names.len());
    order.sort_by_key(|&place| fields[place] != names[place]);
    let mut taken = HashSet::new();
    for place in order {
        let field = &mut fields[place];
        // Headers keep the longer names in capitals for their macros.
        let may_be_macro = field.len() > 2 && !field.contains(|letter: char| letter.is_lowercase());
        if may_be_macro || RESERVED.split(' ').any(|word| word == field) {
            field.push('_');
        }
        while !taken.insert(field.clone()) {
            field.push('_');
        }
    }
    fields
}

/// One line that cannot end a comment, start one, or join the next line to it.
pub fn commented(text: &str) -> String {
    let mut safe = String::new();
    for letter in printable(text).chars() {
        let last = safe.chars().next_back();
        if matches!((last, letter), (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')) {
            safe.push(' ');
        }
        safe.push(letter);
    }
    safe.trim_end_matches(|letter: char| letter == '\\' || letter.is_whitespace()).to_owned()
}

/// Whether every compiler reads a decimal literal for it as exactly that double.
pub fn has_literal(value: f64) -> bool {
    value.is_normal() || value == 0.0
}

/// An expression that can stand beside any operator.
pub fn number(value: f64) -> String {
    match has_literal(value) {
        true if value.is_sign_negative() => format!("({value:?})"),
        true => format!("{value:?}"),
        false => format!("of_bits({})", word(value.to_bits())),
    }
}

pub fn word(bits: u64) -> String {
    format!("UINT64_C({bits:#x})")
}

/// The braces that initialise an array. C has no empty ones.
pub fn braces(items: impl IntoIterator<Item = String>) -> String {
    let items = Vec::from_iter(items);
    match items.len() {
        0 => "{0}".to_owned(),
        1..=ITEMS_ON_A_LINE => format!("{{{}}}", items.join(", ")),
        _ => {
            let lines =
                items.chunks(ITEMS_ON_A_LINE).map(|line| format!("    {},\n", line.join(", ")));
            format!("{{\n{}}}", String::from_iter(lines))
        }
    }
}

/// A table of numbers that all [have literals](has_literal).
pub fn doubles(name: &str, values: &[f64]) -> String {
    format!("static const double {name}[] = {};\n", braces(values.iter().copied().map(number)))
}

/// A table of finite numbers from a log. They are read as they are written, even the smallest.
pub fn data(name: &str, values: &[f64]) -> String {
    format!(
        "static const double {name}[] = {};\n",
        braces(values.iter().map(|value| format!("{value:?}")))
    )
}

/// A compound literal: an array of finite numbers that has no name.
pub fn double_array(values: impl Iterator<Item = f64>) -> String {
    format!("(const double[]){}", braces(values.map(|value| format!("{value:?}"))))
}

/// The pointer, or else the null pointer.
pub fn or_null(pointer: Option<String>) -> String {
    pointer.unwrap_or_else(|| "0".to_owned())
}

/// What initialises a `struct stamp`.
pub fn stamp(stamp: Stamp) -> String {
    format!("{{{}, {}}}", stamp.div_euclid(TICK), stamp.rem_euclid(TICK))
}

/// What initialises a `struct list`.
pub fn list(items: impl IntoIterator<Item = usize>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    match items.len() {
        0 => "{0, 0}".to_owned(),
        count => format!("{{{count}, (const int[]){}}}", braces(items)),
    }
}

/// What initialises a struct, with a line for each field.
pub fn fields<const N: usize>(named: [(&str, String); N]) -> String {
    let lines = named.map(|(name, value)| indented(&format!(".{name} = {value},")));
    format!("{{\n{}}}", lines.concat())
}

/// A table of structs. It has at least one.
pub fn structs(kind: &str, name: &str, items: impl Iterator<Item = String>) -> String {
    let lines = String::from_iter(items.map(|item| indented(&format!("{item},"))));
    format!("static const struct {kind} {name}[] = {{\n{lines}}};\n\n")
}

/// Whole numbers that the files in `c/` read.
pub fn constants<const N: usize>(named: [(&str, usize); N]) -> String {
    named.map(|(name, value)| format!("enum {{ {name} = {value} }};\n")).concat()
}

/// The length of an array that has room for each of some counts. GCC warns of loops that it has
/// unrolled past the end of an array of one.
pub fn most(counts: impl Iterator<Item = usize>) -> usize {
    counts.fold(2, usize::max)
}

pub fn indented(lines: &str) -> String {
    lines
        .lines()
        .map(|line| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") })
        .collect()
}
