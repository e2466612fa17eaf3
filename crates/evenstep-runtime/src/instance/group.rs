//! The runs that share the lanes of a kernel. They have one tick, and one block of cells.

use evenstep_diagnostics::Result;
use evenstep_tape::Cells;

use super::stretch::{LONGEST_STRETCH, StretchPolicy};
use crate::delay::DelayLine;
use crate::external::External;
use crate::filter::FilterHistory;
use crate::fmu::FmuBlock;
use crate::history::History;
use crate::inputs::Feed;
use crate::lane::Lane;
use crate::metrics::Scorer;
use crate::program::{Member, PlantSpec, Program};

#[derive(Debug)]
pub struct Group {
    pub tick: u64,
    /// The number of its first run, and how many it has. Any lanes after those are spare.
    pub first_run: usize,
    pub runs: usize,
    pub cells: Cells,
    pub delays: Vec<DelayLine>,
    /// By lane, and then by their number in the program.
    pub histories: Vec<Vec<History>>,
    /// These five go by their number in the program, and then by lane.
    pub feeds: Vec<Vec<Feed>>,
    pub filters: Vec<Vec<FilterHistory>>,
    pub externals: Vec<Vec<External>>,
    pub fmus: Vec<Vec<FmuBlock>>,
    pub scorers: Vec<Vec<Scorer>>,
    /// Whether the cells hold the forces with which the next recorded step begins.
    pub has_first_forces: bool,
    pub policy: StretchPolicy,
}

impl Group {
    /// At tick 0, before any of the schedule has run. `cells` have their fixed values.
    pub fn new(
        program: &Program,
        first_run: usize,
        slots: &[Vec<f64>],
        members: Vec<Member>,
        mut cells: Cells,
    ) -> Result<Group> {
        // Spare lanes start as the last run does, which is as quick to compute with as any.
        for lane in 0..cells.capacity() {
            let run = lane.min(members.len() - 1);
            // The last slot is the step, and the initial state comes just before it.
            let end = slots[run].len() - 1;
            cells.write(lane, 0, &slots[run][end - program.layout.states.len()..end]);
            members[run].first_cells.iter().for_each(|&(cell, value)| cells.set(lane, cell, value));
        }
        let mut group = Group {
            tick: 0,
            first_run,
            runs: members.len(),
            cells,
            delays: program
                .delays
                .iter()
                .map(|spec| DelayLine::new(spec, members.len(), LONGEST_STRETCH))
                .collect(),
            histories: Vec::new(),
            feeds: program.inputs.iter().map(|_| Vec::new()).collect(),
            filters: program.filters.iter().map(|_| Vec::new()).collect(),
            externals: program.externals.iter().map(|_| Vec::new()).collect(),
            fmus: program.fmus.iter().map(|_| Vec::new()).collect(),
            scorers: program.scorers.iter().map(|_| Vec::new()).collect(),
            has_first_forces: false,
            policy: StretchPolicy::new(program),
        };
        let dt = program.clock.dt().to_f64();
        for member in members {
            group.add(program, member, dt)?;
        }
        group.forget_derived(program);
        Ok(group)
    }

    fn add(&mut self, program: &Program, member: Member, dt: f64) -> Result<()> {
        let histories = program.histories.iter().zip(member.longest_delays);
        self.histories
            .push(histories.map(|(&spec, longest)| History::new(spec, dt, longest)).collect());
        for (feeds, settings) in self.feeds.iter_mut().zip(&member.inputs) {
            feeds.push(Feed::new(settings)?);
        }
        for (scorers, spec) in self.scorers.iter_mut().zip(&program.scorers) {
            scorers.push(Scorer::new(spec, &program.inputs, &member.inputs)?);
        }
        for ((filters, spec), settings) in
            self.filters.iter_mut().zip(&program.filters).zip(member.filters)
        {
            filters.push(FilterHistory::new(spec, settings)?);
        }
        for ((externals, spec), block) in
            self.externals.iter_mut().zip(&program.externals).zip(member.externals)
        {
            externals.push(External::new(spec, block));
        }
        for ((fmus, spec), values) in self.fmus.iter_mut().zip(&program.fmus).zip(member.fmus) {
            fmus.push(FmuBlock::new(spec, values));
        }
        Ok(())
    }

    #[inline]
    pub fn lane(&mut self, index: usize) -> Lane<'_> {
        Lane { cells: &mut self.cells, index, run: self.first_run + index }
    }

    /// Drops all that recorded steps have derived from the plant's state, after that has been set.
    pub fn forget_derived(&mut self, program: &Program) {
        self.has_first_forces = false;
        let PlantSpec::Equations(plant) = &program.plant else { return };
        for guard in plant.subsystems.iter().flat_map(|subsystem| &subsystem.guard) {
            (0..self.runs).for_each(|index| guard.disarm(&mut self.lane(index)));
        }
    }
}
