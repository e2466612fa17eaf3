//! Steps one entry of a comparison beside the reference, measures its error, and writes its rows.

use std::rc::Rc;

use evenstep_data::write::TableWriter;
use evenstep_diagnostics::Result;

use super::super::assessment::Trial;
use super::super::case::Case;
use super::super::difference::Difference;
use super::super::energy::{EnergyStatistics, ModifiedEnergy};
use super::super::extent::Extent;
use super::super::pairwise::{compare, state_differences};
use super::super::plots::Plots;
use super::super::refined_run::RefinedRun;
use super::super::scale::scales;
use super::super::study::Study;
use super::super::swings::Swings;
use super::comparison::{ComparisonEntry, EntryStatus};
use super::reference::Reference;
use super::rows::{ComparedColumn, RowLayout};

/// An entry, with what its charts need.
pub struct Outcome {
    pub entry: ComparisonEntry,
    pub plots: Option<Plots>,
    pub differences: Vec<Difference>,
    pub extents: Vec<Extent>,
    pub scales: Vec<f64>,
}

pub fn run(
    study: &mut Study,
    case: &Case,
    reference: &Reference,
    shape: &RowLayout,
    writers: &mut [TableWriter],
) -> Result<Outcome> {
    let columns = Rc::clone(&study.columns);
    let contents = study.model.contents.clone();

    // Start the entry and its reference.
    let mut run = RefinedRun::new(study, &columns, case, 1, true)?;
    let mut truth = RefinedRun::new(
        study,
        &columns,
        &Case { method: reference.method, ..*case },
        reference.refinement(case.dt),
        true,
    )?;
    truth.keep_extents()?;
    let mut exact = contents.exact.compile(&contents, &study.parameters, run.simulation.backend());

    // Set up the measurements.
    let mut differences = state_differences(study, case);
    let mut swings = Swings::new(study);
    let mut modified = ModifiedEnergy::new(study, case, &run);
    let mut energy_statistics = EnergyStatistics::new(case.steps);
    let mut modified_statistics = EnergyStatistics::new(case.steps);
    let mut plots = study.is_plotted.then(|| Plots::new(study, case, &run));
    let every = run.simulation.every;
    let mut values = Vec::new();

    // Take a block at a time. After the first, each block's row 0 has been seen already.
    for from in [0].into_iter().chain(std::iter::repeat(1)) {
        let first = run.first_tick();

        // Put the exact solution in place of the reference, where there is one.
        if let Some(exact) = &mut exact {
            exact.column_mut(0)[..truth.rows]
                .copy_from_slice(truth.column(columns.time, 0..truth.rows));
            exact.evaluate(truth.rows);
            let energy =
                columns.energy.map(|column| ComparedColumn { column, exact: shape.exact_energy });
            for compared in shape.compared.iter().copied().chain(energy) {
                let ComparedColumn { column, exact: Some(known) } = compared else { continue };
                truth.values[columns.place(column, 0..truth.rows)]
                    .copy_from_slice(&exact.result(known)[..truth.rows]);
            }
        }

        // Measure the errors and the energies.
        compare(study, &mut differences, [&run, &truth], from, study.is_plotted);
        swings.add(study, [&run, &truth], from);
        if let Some(plots) = &mut plots {
            plots.add(study, [&run, &truth], from);
        }
        let is_written = |tick: u64| tick.is_multiple_of(every) || tick == case.steps;
        // Particles have a modified energy only for the block's last row.
        let is_due = run.rows > from && (columns.particles == 0 || is_written(run.tick));
        let of_rows = modified
            .as_mut()
            .filter(|_| is_due)
            .map_or(Vec::new(), |modified| modified.values(study, &run));
        let missing = run.rows - of_rows.len();
        if let Some(energy) = columns.energy {
            energy_statistics.add(first + from as u64, run.column(energy, from..run.rows));
        }
        modified_statistics
            .add(first + from.max(missing) as u64, &of_rows[from.max(missing) - missing..]);

        // Write the rows that are due.
        for row in (from..run.rows)
            .filter(|&row| !writers.is_empty() && is_written(first + row as u64))
            .collect::<Vec<_>>()
        {
            shape.fill(
                study,
                &mut values,
                [&run, &truth],
                row,
                row.checked_sub(missing).map_or(f64::NAN, |row| of_rows[row]),
            );
            values.insert(0, case.dt.to_f64());
            writers.iter_mut().try_for_each(|writer| writer.write(case.method.name(), &values))?;
        }

        // Step both runs. For particles, a block ends at the next row to write.
        if run.tick == case.steps || run.failure.is_some() {
            break;
        }
        let next_row = if columns.particles > 0 {
            (run.tick / every + 1).saturating_mul(every)
        } else {
            case.steps
        };
        let tick = next_row.min(case.steps).min(columns.block_end(run.tick));
        for refined in [&mut run, &mut truth] {
            refined.advance(tick);
        }
        study.report_progress(tick, case.steps)?;
    }

    // Sum up.
    for difference in differences.iter_mut() {
        difference.finish(run.failure.is_some());
    }
    let scales = scales(study, &truth.extents, study.duration.to_f64());
    let error = differences
        .iter()
        .zip(&scales)
        .map(|(difference, &scale)| difference.part(scale, case.steps))
        .fold(0.0, f64::max);
    let error = if truth.failure.is_some() && run.failure.is_none() { f64::NAN } else { error };
    let is_past = study.stability.limit_reached_by(case).is_some();
    let status = match is_past && (error > study.tolerance || study.stability.doubles(case)) {
        _ if run.failure.is_some() => EntryStatus::Diverged,
        true => EntryStatus::Unstable,
        false => EntryStatus::Ok,
    };
    let last = |column: usize| run.column(column, run.rows - 1..run.rows)[0];
    let swing = (0..columns.states).find_map(|state| swings.errors(state, case.steps));
    let swing = swing.filter(|_| status != EntryStatus::Diverged);
    let entry = ComparisonEntry {
        trial: Trial {
            method: case.method,
            dt: case.dt,
            error,
            evaluations: case.steps as f64 * study.evaluations(case.method),
            is_trusted: false,
        },
        status,
        phase: swing.map(|errors| errors.phase),
        amplitude: swing.map(|errors| errors.amplitude),
        steps: run.tick,
        time: last(columns.time),
        states: shape.compared[..shape.states]
            .iter()
            .map(|state| (columns.names[state.column].clone(), last(state.column)))
            .collect(),
        energy: energy_statistics.variation(),
        modified_energy: modified_statistics.variation(),
    };
    Ok(Outcome { entry, plots, differences, extents: truth.extents, scales })
}
