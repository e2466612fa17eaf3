//! Tells RustDDS to leave a message's bytes as they are.

use std::convert::Infallible;

use rustdds::RepresentationIdentifier;
use rustdds::bytes::Bytes;
use rustdds::no_key::{Decode, DeserializerAdapter, SerializerAdapter};

#[derive(Clone)]
pub struct Unchanged;

impl SerializerAdapter<Vec<u8>> for Unchanged {
    type Error = Infallible;

    fn output_encoding() -> RepresentationIdentifier {
        RepresentationIdentifier::CDR_LE
    }

    fn to_bytes(bytes: &Vec<u8>) -> Result<Bytes, Infallible> {
        Ok(Bytes::copy_from_slice(bytes))
    }
}

impl DeserializerAdapter<Vec<u8>> for Unchanged {
    type Error = Infallible;
    type Decoded = Vec<u8>;

    fn supported_encodings() -> &'static [RepresentationIdentifier] {
        &[RepresentationIdentifier::CDR_BE, RepresentationIdentifier::CDR_LE]
    }

    fn transform_decoded(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }
}

impl Decode<'_, Vec<u8>> for Unchanged {
    type Error = Infallible;

    /// Puts the header back, as a bag has it.
    fn decode_bytes(
        self,
        body: &[u8],
        encoding: RepresentationIdentifier,
    ) -> Result<Vec<u8>, Infallible> {
        Ok([&encoding.to_bytes()[..], &[0, 0], body].concat())
    }
}
