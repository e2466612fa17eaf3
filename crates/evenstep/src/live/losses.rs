//! Each way in which a live run can drop something, and what the user is told of it.

use evenstep_diagnostics::counted;

/// A longer datagram is dropped, as [`Loss::Oversized`].
pub const MAX_BYTES: usize = 8192;

/// Why something was dropped. `describe` has the sentence for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Malformed,
    Oversized,
    NotFinite,
    UnknownName,
    /// A sample came when its queue or its input was full.
    Flood,
    /// A sample was stamped too far in the future.
    TooEarly,
    /// In lockstep, a reply was for an earlier tick.
    StaleReply,
    /// A row was not sent, as a datagram or as a ROS 2 message.
    Unsent,
    /// The log's queue was full.
    Unlogged,
    /// The shadow simulation's queue was full.
    Unwritten,
    /// The viewer's queue was full.
    Unshown,
    /// The queue of the user's callback was full.
    Uncalled,
    /// ROS 2 lost a message on its way to us.
    Missed,
    /// A ROS 2 message had another type, or did not fit its own.
    Undecoded,
    /// One lacked a field that is read, or that was not finite.
    Incomplete,
}

impl Loss {
    pub const ALL: [Loss; 15] = {
        use Loss::*;
        [
            Malformed,
            Oversized,
            NotFinite,
            UnknownName,
            Flood,
            TooEarly,
            StaleReply,
            Unsent,
            Unlogged,
            Unwritten,
            Unshown,
            Uncalled,
            Missed,
            Undecoded,
            Incomplete,
        ]
    };

    /// Its name in a summary's JSON.
    pub fn key(self) -> &'static str {
        match self {
            Loss::Malformed => "malformed",
            Loss::Oversized => "oversized",
            Loss::NotFinite => "not_finite",
            Loss::UnknownName => "unknown_name",
            Loss::Flood => "flood",
            Loss::TooEarly => "too_early",
            Loss::StaleReply => "stale_reply",
            Loss::Unsent => "unsent",
            Loss::Unlogged => "unlogged",
            Loss::Unwritten => "unwritten",
            Loss::Unshown => "unshown",
            Loss::Uncalled => "uncalled",
            Loss::Missed => "missed",
            Loss::Undecoded => "undecoded",
            Loss::Incomplete => "incomplete",
        }
    }

    pub fn describe(self, count: u64) -> String {
        let [datagrams, samples, rows, events, messages] =
            ["datagram", "sample", "row", "event", "message"]
                .map(|noun| counted(count as usize, noun));
        match self {
            Loss::Malformed => format!(
                r#"dropped {datagrams} of bad form; send one JSON object of names and numbers, such as {{"u": 1.5}}"#
            ),
            Loss::Oversized => format!("dropped {datagrams} of over {MAX_BYTES} bytes"),
            Loss::NotFinite => format!("dropped {datagrams} with a value that is not finite"),
            Loss::UnknownName => format!("ignored a name that is no input, in {datagrams}"),
            Loss::Flood => {
                format!("dropped {samples} that came faster than the run takes them in; send fewer")
            }
            Loss::TooEarly => format!(
                "dropped {samples} stamped far in the future; `t` is model time, unless a `pll` \
                 block corrects it"
            ),
            Loss::StaleReply => format!("dropped {datagrams} that replied to an earlier tick"),
            Loss::Unsent => format!("{rows} could not be sent"),
            Loss::Unlogged => format!("the log could not keep up, and lacks {events}"),
            Loss::Unwritten => format!("the output could not keep up, and lacks {events}"),
            Loss::Unshown => format!("the viewer's plots skipped {rows}"),
            Loss::Uncalled => format!("the callback could not keep up, and missed {rows}"),
            Loss::Missed => format!("ROS 2 lost {messages} on the way"),
            Loss::Undecoded => format!("dropped {messages} that did not have the model's type"),
            Loss::Incomplete => format!(
                "held the last value of a field that was missing or not finite, in {messages}"
            ),
        }
    }
}
