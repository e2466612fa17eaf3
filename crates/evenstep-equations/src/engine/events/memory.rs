//! What an event carries from one step to the next. It is part of the state.

/// The boundary that an event rests on, and its gap when the rest began.
#[derive(Clone, Copy, Debug)]
pub struct Rest {
    pub boundary: usize,
    pub gap: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub was_true: bool,
    pub rest: Option<Rest>,
}

impl Memory {
    pub const NUMBERS: usize = 3;
    /// So a condition that is true at the start does not fire.
    pub const AT_START: Memory = Memory { was_true: true, rest: None };

    pub fn to_numbers(self) -> [f64; Memory::NUMBERS] {
        let (boundary, gap) = self.rest.map_or((0, 0.0), |rest| (rest.boundary + 1, rest.gap));
        [f64::from(self.was_true), boundary as f64, gap]
    }

    /// Any numbers give a usable memory, since they may come from a file.
    pub fn from_numbers(numbers: [f64; Memory::NUMBERS], boundaries: usize) -> Memory {
        let [was_true, boundary, gap] = numbers;
        let boundary = (boundary as usize).checked_sub(1).filter(|&index| index < boundaries);
        Memory { was_true: was_true != 0.0, rest: boundary.map(|boundary| Rest { boundary, gap }) }
    }
}
