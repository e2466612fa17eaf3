//! Prints a large function as loops. All its areas are parts of one local array, `memory`.

use evenstep_tape::Place;
use evenstep_tape::rolled::{Address, Area, Rolled, Rows, Stage};

use crate::printer::Printer;
use crate::text::{braces, indented};

/// Where the areas start. The arguments are first.
struct Starts {
    fixed: usize,
    scratch: usize,
    results: usize,
}

impl Starts {
    fn of(&self, address: Address) -> usize {
        let start = match address.area {
            Area::Arguments => 0,
            Area::Fixed => self.fixed,
            Area::Scratch => self.scratch,
            Area::Results => self.results,
        };
        start + address.index as usize
    }
}

/// One more than the last argument that a stage reads.
fn arguments_read(stage: &Stage) -> usize {
    let single = |address: &Address| (*address, 1);
    let mut stretches = Vec::from_iter(stage.shared.iter().map(single));
    match &stage.rows {
        Rows::One { inputs, .. } => stretches.extend(inputs.iter().map(single)),
        Rows::Scattered { inputs, .. } => stretches.extend(inputs.iter().flatten().map(single)),
        Rows::Stencil(segments) => {
            let width = stage.body.extent().inputs;
            stretches
                .extend(segments.iter().map(|segment| (segment.input, segment.rows + width - 1)));
        }
    }
    let of_arguments = stretches.into_iter().filter(|(first, _)| first.area == Area::Arguments);
    of_arguments.map(|(first, length)| first.index as usize + length).max().unwrap_or(0)
}

impl Printer {
    /// The body of a function of the C type `formulas`.
    pub fn rolled(&mut self, rolled: &Rolled) -> String {
        let arguments = rolled.stages.iter().map(arguments_read).max().unwrap_or(0);
        let first_fixed = self.add_set_up(&rolled.setup);
        let fixed = self.fixed - first_fixed;
        let scratch = arguments + rolled.settings + fixed;
        let starts = Starts { fixed: arguments, scratch, results: scratch + rolled.scratch };

        let mut body = format!("double memory[{}] = {{0}};\n", starts.results + rolled.results);
        body += &format!("copy(memory, &argument[0], {arguments});\n");
        if rolled.settings > 0 {
            body += &format!("copy(memory + {arguments}, &setting[0], {});\n", rolled.settings);
        }
        body += &format!("copy(memory + {}, &fixed[{first_fixed}], {fixed});\n", scratch - fixed);
        for stage in &rolled.stages {
            body += &self.stage(stage, &starts);
        }
        body + &format!("copy(&result[0], memory + {}, {});\n", starts.results, rolled.results)
    }

    fn stage(&mut self, stage: &Stage, starts: &Starts) -> String {
        let mut pass = |input: &dyn Fn(usize) -> String, output: &dyn Fn(usize) -> String| {
            let statements = self.statements(&stage.body, &|place| {
                let index = match place {
                    Place::Cell(cell) => starts.of(stage.shared[cell as usize]).to_string(),
                    Place::Input(column) => input(column as usize),
                    Place::Output(column) => output(column as usize),
                };
                format!("memory[{index}]")
            });
            indented(&statements)
        };
        let each_row = |rows: usize, body: String| {
            format!("for (int row = 0; row < {rows}; row++) {{\n{body}}}\n")
        };
        match &stage.rows {
            Rows::One { inputs, outputs } => {
                let body = pass(&|it| starts.of(inputs[it]).to_string(), &|it| {
                    starts.of(outputs[it]).to_string()
                });
                format!("{{\n{body}}}\n")
            }
            Rows::Scattered { inputs, output } => {
                let rows = output.len();
                let places = inputs.iter().chain([output]).flatten();
                let places = braces(places.map(|&address| starts.of(address).to_string()));
                let column = |column: usize| format!("places[{} + row]", column * rows);
                let body = each_row(rows, pass(&column, &|_| column(inputs.len())));
                format!(
                    "{{\n{}}}\n",
                    indented(&format!("static const int places[] = {places};\n{body}"))
                )
            }
            Rows::Stencil(segments) => {
                let loops = segments.iter().map(|segment| {
                    let input =
                        |offset: usize| format!("{} + row", starts.of(segment.input) + offset);
                    each_row(
                        segment.rows,
                        pass(&input, &|_| format!("{} + row", starts.of(segment.output))),
                    )
                });
                loops.collect()
            }
        }
    }
}
