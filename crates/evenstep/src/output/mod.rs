//! What writing needs to know of a model. [`evenstep_data::write`] does the writing itself.

mod contents;
pub(crate) mod model_text;
mod paths;
mod results;

pub use contents::{column_names, frame_of, layout_of, text_header};
pub use evenstep_data::write::{extension_of, refuse_among, write_error};
pub use paths::{
    check_outputs, check_places, check_table_format, claim_all, claim_outputs, is_report, is_text,
    read_by, text_format,
};
pub use results::{ResultFiles, Writable};
