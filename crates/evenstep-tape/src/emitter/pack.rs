//! Puts like operations of one run in the lanes of a vector, as the masses of a chain allow.
//!
//! This is superword-level parallelism (Larsen and Amarasinghe, 2000). Each lane does exactly what the
//! scalar instruction did, so no bit changes. Consecutive cells make a vector; a *pack* of operations is
//! made where it lines up with a pack that reads it; and permutations bring the other arguments into line.

use rustc_hash::FxHashMap;

use super::machine::Width;
use crate::tape::{Instruction, Op, Place, Tape, Value};

/// By lane, a value of the scalar tape, or none where the lane is unused.
type Pack = [Option<Value>; 8];
/// A constant vector, as bits.
pub type Table = [u64; 8];

/// A tape of vectors. A cell is that many of the scalar tape's, and a constant is a number in `tables`.
pub struct Packed {
    pub tape: Tape,
    pub tables: Vec<Table>,
}

/// The time of one pass of a tape, in rough cycles.
pub struct Cost {
    /// Of its longest chain of dependent operations, which packing cannot shorten.
    pub chain: usize,
    /// The longer of that, and of issuing all its operations.
    pub total: usize,
}

pub fn cost(tape: &Tape, width: Width) -> Cost {
    let mut ready = Vec::with_capacity(tape.instructions.len());
    let mut half_cycles = 0;
    for instruction in &tape.instructions {
        let (latency, issue) = match instruction.op {
            Op::Constant(_) | Op::Load(_) => (0, 0),
            Op::Div | Op::Sqrt => (16, 8.max(3 * width.lanes())),
            Op::Permute => (5, 2),
            _ => (4, 1),
        };
        let arguments = instruction.arguments().iter().map(|&value| ready[value as usize]);
        ready.push(arguments.max().unwrap_or(0) + latency);
        half_cycles += issue;
    }
    let chain = ready.into_iter().max().unwrap_or(0);
    Cost { chain, total: chain.max(half_cycles / 2) }
}

/// For a tape with no outputs.
pub fn pack(scalar: &Tape, width: Width) -> Packed {
    let lanes = width.lanes();
    let stores = stored_vectors(scalar, lanes);
    let mut builder = Builder {
        scalar,
        width,
        packed: Packed { tape: Tape::default(), tables: Vec::new() },
        found: vec![None; scalar.instructions.len()],
        known: FxHashMap::default(),
        tables: FxHashMap::default(),
    };
    for pack in choose_packs(scalar, &stores, lanes).iter().rev() {
        builder.compute(pack);
    }
    for (vector, stored) in stores {
        let place = Place::Cell(vector);
        let mut sources = builder.sources(&stored);
        // Its other cells keep their values.
        for (lane, source) in sources.iter_mut().enumerate().take(lanes) {
            source
                .get_or_insert_with(|| Source { vector: builder.push(Op::Load(place), &[]), lane });
        }
        let value = builder.gather(&sources);
        builder.push(Op::Store(place), &[value]);
    }
    builder.packed
}

/// In the order of their first stores, which the schedule follows.
fn stored_vectors(scalar: &Tape, lanes: usize) -> Vec<(u32, Pack)> {
    let mut vectors = Vec::new();
    let mut places = FxHashMap::default();
    for instruction in &scalar.instructions {
        if let Op::Store(Place::Cell(cell)) = instruction.op {
            let vector = cell / lanes as u32;
            let place = *places.entry(vector).or_insert_with(|| {
                vectors.push((vector, Pack::default()));
                vectors.len() - 1
            });
            vectors[place].1[cell as usize % lanes] = Some(instruction.arguments()[0]);
        }
    }
    vectors
}

fn first(pack: &Pack) -> Option<usize> {
    pack.iter().flatten().next().map(|&value| value as usize)
}

fn arguments(scalar: &Tape, pack: &Pack, slot: usize) -> Pack {
    pack.map(|value| value.map(|value| scalar.instructions[value as usize].arguments()[slot]))
}

/// Readers come before what they read. A pack's operations are equally far from the stores, so none
/// of them needs another.
fn choose_packs(scalar: &Tape, stores: &[(u32, Pack)], lanes: usize) -> Vec<Pack> {
    let all = &scalar.instructions;

    // A value's level is its longest distance from a store.
    let mut levels = vec![0; all.len()];
    for (index, instruction) in all.iter().enumerate().rev() {
        if levels[index] > 0 || matches!(instruction.op, Op::Store(_)) {
            for &value in instruction.arguments() {
                levels[value as usize] = levels[value as usize].max(levels[index] + 1);
            }
        }
    }

    // By level, the packs that readers would like, the nearest to the stores first.
    let mut candidates = vec![Vec::new(); levels.iter().max().map_or(0, |deepest| deepest + 1)];
    let propose = |candidates: &mut [Vec<Pack>], mut read: Pack| {
        while let Some(leader) = first(&read) {
            let kind = |value: usize| (all[value].op, levels[value]);
            let is_alike = |value: &mut Value| kind(*value as usize) == kind(leader);
            let alike = read.each_mut().map(|value| value.take_if(is_alike));
            if all[leader].op.arity() > 0 {
                candidates[levels[leader]].push(alike);
            }
        }
    };
    stores.iter().for_each(|store| propose(&mut candidates, store.1));

    // At each level, accept the fullest candidates first, and then propose their arguments.
    let mut packs = Vec::new();
    let mut is_packed = vec![false; all.len()];
    for level in 0..candidates.len() {
        let start = packs.len();
        let proposed = std::mem::take(&mut candidates[level]);
        for fewest in (1..=lanes).rev() {
            for candidate in &proposed {
                let is_free = |lane: usize, value: Value| {
                    !is_packed[value as usize] && !candidate[..lane].contains(&Some(value))
                };
                let free: Pack = std::array::from_fn(|lane| {
                    candidate[lane].filter(|&value| is_free(lane, value))
                });
                if free.iter().flatten().count() >= fewest {
                    free.iter().flatten().for_each(|&value| is_packed[value as usize] = true);
                    packs.push(free);
                }
            }
        }
        // One slot of all packs, and then the next, so that shifted neighbours tile in one way.
        for slot in 0..3 {
            let has_slot =
                |pack: &&Pack| first(pack).is_some_and(|value| all[value].op.arity() > slot);
            for pack in packs[start..].iter().filter(has_slot) {
                propose(&mut candidates, arguments(scalar, pack, slot));
            }
        }
    }
    packs
}

/// A vector of the packed tape, and one of its lanes.
#[derive(Clone, Copy)]
struct Source {
    vector: Value,
    lane: usize,
}

/// Where each lane of a vector comes from.
type Sources = [Option<Source>; 8];

struct Builder<'a> {
    scalar: &'a Tape,
    width: Width,
    packed: Packed,
    /// Where each of the scalar tape's values has been computed.
    found: Vec<Option<Source>>,
    known: FxHashMap<Instruction, Value>,
    tables: FxHashMap<Table, u64>,
}

impl Builder<'_> {
    fn push(&mut self, op: Op, arguments: &[Value]) -> Value {
        let instruction = Instruction::new(op, arguments);
        *self.known.entry(instruction).or_insert_with(|| self.packed.tape.push(instruction))
    }

    fn constant(&mut self, table: Table) -> Value {
        let number = *self.tables.entry(table).or_insert_with(|| {
            self.packed.tables.push(table);
            self.packed.tables.len() as u64 - 1
        });
        self.push(Op::Constant(number), &[])
    }

    fn compute(&mut self, pack: &Pack) {
        let Some(op) = first(pack).map(|value| self.scalar.instructions[value].op) else { return };
        let gathered = |slot| {
            let sources = self.sources(&arguments(self.scalar, pack, slot));
            self.gather(&sources)
        };
        let gathered: Vec<Value> = (0..op.arity()).map(gathered).collect();
        let vector = self.push(op, &gathered);
        for (lane, value) in pack.iter().enumerate() {
            value
                .iter()
                .for_each(|&value| self.found[value as usize] = Some(Source { vector, lane }));
        }
    }

    fn sources(&mut self, pack: &Pack) -> Sources {
        let ops = pack.map(|value| value.map(|value| self.scalar.instructions[value as usize].op));
        let bits = ops.map(|op| if let Some(Op::Constant(bits)) = op { Some(bits) } else { None });
        let any = bits.iter().flatten().next();
        let table = any.map(|&any| self.constant(bits.map(|bits| bits.unwrap_or(any))));
        std::array::from_fn(|lane| match ops[lane]? {
            Op::Constant(_) => Some(Source { vector: table?, lane }),
            Op::Load(Place::Cell(cell)) => {
                let vector =
                    self.push(Op::Load(Place::Cell(cell / self.width.lanes() as u32)), &[]);
                Some(Source { vector, lane: cell as usize % self.width.lanes() })
            }
            // An input is in every lane.
            load @ Op::Load(_) => Some(Source { vector: self.push(load, &[]), lane }),
            _ => self.found[pack[lane]? as usize],
        })
    }

    /// One vector with each lane from its source.
    fn gather(&mut self, sources: &Sources) -> Value {
        let mut vectors: Vec<Value> =
            sources.iter().flatten().map(|source| source.vector).collect();
        vectors.sort_unstable();
        vectors.dedup();
        let picks_from = |vector: Value| {
            sources.map(|source| {
                source.filter(|source| source.vector == vector).map(|source| source.lane)
            })
        };
        // Merge in one source at a time: AVX2 blends, and the others permute two vectors at once.
        let mut gathered = vectors[0];
        let mut picks = picks_from(gathered);
        for &vector in &vectors[1..] {
            let others = picks_from(vector);
            gathered = if self.width != Width::Ymm {
                let both =
                    std::array::from_fn(|lane| others[lane].map(|pick| pick + 8).or(picks[lane]));
                self.permute(both, [gathered, vector])
            } else {
                let mask = self.constant(others.map(|pick| pick.map_or(0, |_| u64::MAX)));
                let [set, clear] =
                    [self.permute(others, [vector; 2]), self.permute(picks, [gathered; 2])];
                self.push(Op::Select, &[mask, set, clear])
            };
            picks = [None; 8];
        }
        self.permute(picks, [gathered; 2])
    }

    /// The second vector's lanes are numbered from 8. A lane with no pick keeps that of the first vector.
    /// AVX2 reads only that one, by halves of lanes.
    fn permute(&mut self, picks: [Option<usize>; 8], [first, second]: [Value; 2]) -> Value {
        let picks: [u64; 8] = std::array::from_fn(|lane| picks[lane].unwrap_or(lane) as u64);
        if picks.into_iter().eq(0..8) {
            return first;
        }
        let halves = picks.map(|pick| (2 * pick + 1) << 32 | (2 * pick));
        let indices = self.constant(if self.width == Width::Ymm { halves } else { picks });
        self.push(Op::Permute, &[indices, first, second])
    }
}
