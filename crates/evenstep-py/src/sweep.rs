//! A sweep, on this machine's threads or through an executor of Python's.

use std::path::PathBuf;

use evenstep::internal::{Chunk, Executor, Part, Task};
use evenstep::{Error, Model, Result, Sweep, SweepTable, Values};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyString, PyType};

use crate::arrays::{Columns, columns, from_bytes, to_bytes};
use crate::float_mode::in_standard_mode;
use crate::interrupts::{SignalPoller, interruptibly};
use crate::options::{Options, Paths};

#[derive(FromPyObject)]
enum Given {
    Text(String),
    List(PyBackedBytes),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    vary: Vec<(String, Given)>,
    table_text: Option<PyBackedBytes>,
    table_file: Option<PathBuf>,
    samples: Option<u64>,
    seed: u64,
    /// An `evenstep._remote.Remote`, with its chunk size and its window.
    remote: Option<(Py<PyAny>, Option<usize>, usize)>,
    progress: Option<Py<PyAny>>,
}

/// The columns of numbers and of labels, a byte for each member's status, the summary as JSON and as text, the
/// notes, and the figure.
pub type Swept =
    (Columns, Vec<(String, Vec<String>)>, Vec<u8>, String, String, Vec<String>, Drawing);

pub fn sweep(
    py: Python,
    model: &Model,
    options: &Options,
    paths: &Paths,
    mut request: Request,
) -> PyResult<Swept> {
    let Paths(outputs, checkpoint, resume) = paths;
    let (mut table, text) = interruptibly(py, request.progress.take(), |poller| {
        let mut sweep = Sweep::new(model, &options.settings()?).seed(request.seed);
        for (name, values) in &request.vary {
            let values: Values = match values {
                Given::Text(text) => {
                    text.parse().map_err(|error: Error| error.within(&format!("`{name}`")))?
                }
                Given::List(bytes) => from_bytes(bytes).into(),
            };
            sweep = sweep.vary(name, values);
        }
        sweep = request.table_text.iter().fold(sweep, |sweep, text| sweep.table_text(text));
        if let Some(path) = &request.table_file {
            sweep = sweep.table_file(path);
        }
        if let Some(samples) = request.samples {
            sweep = sweep.samples(samples);
        }
        sweep = outputs.iter().fold(sweep, Sweep::write_file);
        sweep = resume.iter().fold(checkpoint.iter().fold(sweep, Sweep::checkpoint), Sweep::resume);
        if let Some((remote, size, window)) = &request.remote {
            sweep = sweep.executor(Remote { poller, remote, size: *size, window: *window });
        }
        let table = sweep.on_progress(|progress| poller.update(progress)).collect()?;
        let text = [table.summary().to_json(), table.summary().to_string()];
        Ok((table, text))
    })?;
    let [json, text] = text;
    let notes = table.summary().notes.clone();
    let flags = table.statuses().iter().map(|&status| status as u8).collect();
    let owned = |(name, cells): (&str, Vec<&str>)| {
        (name.to_owned(), cells.into_iter().map(str::to_owned).collect())
    };
    let labels = table.labels().map(owned).collect();
    Ok((columns(py, table.take_columns())?, labels, flags, json, text, notes, Drawing(table)))
}

/// What a worker does with a chunk. `stop` is called now and then, and may raise.
pub fn run_chunk(
    py: Python,
    model: &Model,
    options: &Options,
    varied: Vec<String>,
    first: u64,
    rows: &[u8],
    stop: Py<PyAny>,
) -> PyResult<Vec<u8>> {
    interruptibly(py, Some(stop), |poller| {
        let task = Task::new(model, &options.settings()?, varied)?;
        let part = task
            .run(&Chunk { first, rows: from_bytes(rows) }, &mut |_| poller.should_continue(0.0))?;
        Ok(part.to_bytes())
    })
}

/// A sweep's figure, drawn when it is asked for as text.
#[pyclass(frozen, module = "evenstep._native")]
pub struct Drawing(SweepTable);

#[pymethods]
impl Drawing {
    fn __str__(&self) -> String {
        in_standard_mode(|| self.0.figure())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<PyString>(), (self.__str__(),))
    }
}

/// An executor that sends chunks through a Python object, such as a process pool or a Dask client.
struct Remote<'a> {
    poller: &'a SignalPoller,
    remote: &'a Py<PyAny>,
    size: Option<usize>,
    window: usize,
}

impl Executor for Remote<'_> {
    /// Makes enough chunks for many workers, but each large enough to be worth sending.
    fn chunk_size(&self, members: u64, lanes: usize) -> usize {
        let members = members as usize;
        let fewest = lanes.min(members.div_ceil(8));
        self.size.unwrap_or(
            members.div_ceil(self.window.max(1).saturating_mul(2)).clamp(fewest, 64 * lanes),
        )
    }

    fn window(&self) -> usize {
        self.window
    }

    fn submit(&mut self, varied: &[String], chunk: Chunk) -> Result<()> {
        let arguments = (varied, chunk.first, to_bytes(&chunk.rows));
        self.poller.in_python(|py| self.remote.call_method1(py, "submit", arguments).map(drop))
    }

    fn oldest(&mut self) -> Result<Option<Part>> {
        let bytes: Option<PyBackedBytes> = self
            .poller
            .in_python(|py| Ok(self.remote.call_method0(py, "oldest")?.extract(py)?))?;
        let damaged = || Error::input("a worker's result is damaged", "check the executor");
        bytes.map(|bytes| Part::from_bytes(&bytes).ok_or_else(damaged)).transpose()
    }
}
