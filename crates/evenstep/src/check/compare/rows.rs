//! The columns of a comparison's table, and the values in each of its rows.

use evenstep_core::internal::greatest_distance;

use super::super::refined_run::RefinedRun;
use super::super::study::Study;

/// A column that is written beside its true value and its error.
#[derive(Clone, Copy)]
pub struct ComparedColumn {
    pub column: usize,
    /// Its number in `[exact]`. With none, the reference gives its true value.
    pub exact: Option<usize>,
}

/// The columns of a comparison's table: the time, the compared values, their true values, the
/// energies, and the errors.
pub struct RowLayout {
    pub compared: Vec<ComparedColumn>,
    /// How many of the compared columns are states. They come first, in the order of their signals.
    pub states: usize,
    /// The energy's number in `[exact]`.
    pub exact_energy: Option<usize>,
}

impl RowLayout {
    pub fn new(study: &Study) -> RowLayout {
        let columns = &study.columns;
        let contents = &study.model.contents;
        let known = |name: &str| contents.exact.names.iter().position(|known| known == name);
        let mut compared: Vec<usize> = (0..columns.wide().start).collect();
        compared.sort_by_key(|&state| contents.find_signal(&columns.names[state]));
        let states = compared.len();
        let taken = &columns.names[..columns.wide().start];
        compared.extend(columns.exact.clone().filter(|&column| {
            !taken.contains(&columns.names[column]) && columns.names[column] != "energy"
        }));
        let compared = compared
            .into_iter()
            .map(|column| ComparedColumn { column, exact: known(&columns.names[column]) })
            .collect();
        RowLayout { compared, states, exact_energy: known("energy") }
    }

    /// Whether `[exact]` gives every state.
    pub fn is_exact(&self, study: &Study) -> bool {
        study.prospects.is_none() && self.compared.iter().all(|compared| compared.exact.is_some())
    }

    pub fn headings(&self, study: &Study) -> Vec<String> {
        let columns = &study.columns;
        let names = &study.columns.names;
        let own = self.compared.iter().map(|compared| names[compared.column].clone());
        let truths = self.compared.iter().map(|&ComparedColumn { column, exact }| {
            format!("{}.{}", if exact.is_some() { "exact" } else { "reference" }, names[column])
        });
        let energies =
            columns.energy.iter().flat_map(|_| ["energy", "modified_energy"]).map(str::to_owned);
        let errors = self
            .compared
            .iter()
            .map(|compared| compared.column)
            .chain(columns.wide())
            .chain(columns.energy);
        ["t".to_owned()]
            .into_iter()
            .chain(own)
            .chain(truths)
            .chain(energies)
            .chain(errors.map(|column| format!("error.{}", names[column])))
            .collect()
    }

    /// Puts one row in `values`, in the order of `headings`. A run that has failed gives NaN.
    pub fn fill(
        &self,
        study: &Study,
        values: &mut Vec<f64>,
        [run, truth]: [&RefinedRun; 2],
        row: usize,
        modified: f64,
    ) {
        let columns = &study.columns;
        let at = |refined: &RefinedRun, column: usize| {
            if row < refined.rows { refined.column(column, row..row + 1)[0] } else { f64::NAN }
        };
        let compared = || self.compared.iter().map(|compared| compared.column);
        values.clear();
        values.extend([columns.time].into_iter().chain(compared()).map(|column| at(run, column)));
        values.extend(compared().map(|column| at(truth, column)));
        values.extend(columns.energy.iter().flat_map(|&energy| [at(run, energy), modified]));
        values.extend(compared().map(|column| at(run, column) - at(truth, column)));
        values.extend(columns.wide().map(|column| match row < truth.rows {
            true => greatest_distance(
                run.column(column, row..row + 1),
                truth.column(column, row..row + 1),
            ),
            false => f64::NAN,
        }));
        values.extend(columns.energy.map(|energy| at(run, energy) - at(truth, energy)));
    }
}
