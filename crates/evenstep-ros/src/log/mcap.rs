//! Bags in MCAP, whose container `evenstep-data` reads.

use evenstep_data::DataFile;
use evenstep_data::mcap::{ChannelInfo, McapReader};
use evenstep_diagnostics::Result;

use super::{CUT_SHORT, Message, MessageStream, Topic, Visit};

pub fn topics(file: &DataFile) -> Result<Vec<Topic>> {
    let topic = |ChannelInfo { topic, encoding, schema }| {
        let text = String::from_utf8_lossy(&schema.data).into_owned();
        Topic::of_bag(topic, schema.name, &encoding, &schema.encoding, text)
    };
    Ok(McapReader::channels(file)?.into_iter().map(topic).collect())
}

pub struct McapStream(McapReader);

impl McapStream {
    pub fn open(file: &DataFile, topics: &[Topic]) -> Result<McapStream> {
        let names = topics.iter().map(|topic| topic.name.clone());
        McapReader::salvaging(file, names.collect()).map(McapStream)
    }
}

impl MessageStream for McapStream {
    fn visit(&mut self, count: usize, visit: Visit) -> Result<usize> {
        for visited in 0..count {
            let Some(message) = self.0.next_message()? else { return Ok(visited) };
            visit(Message {
                topic: message.place,
                log_time: message.log_time.into(),
                publish_time: message.publish_time.into(),
                bytes: message.data,
            })?;
        }
        Ok(count)
    }

    fn flaw(&self) -> Option<String> {
        (!self.0.is_finished_file()).then(|| CUT_SHORT.to_owned())
    }
}
