//! The parts of ONNX's messages that a model file has, with the numbers that onnx.proto gives them. A
//! field of raw bytes is read only to refuse a file that has it.

use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};

/// The most messages and strings in a file: several times what any family needs.
const MAX_PARTS: usize = 60_000;

/// The types of a tensor's elements, and that of an integer attribute.
pub const FLOAT: i32 = 1;
pub const INT64: i32 = 7;
pub const DOUBLE: i32 = 11;
pub const INTEGER_ATTRIBUTE: i32 = 2;

#[derive(Message)]
pub struct File {
    #[prost(message, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub operator_sets: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata: Vec<Entry>,
    #[prost(bytes = "vec", repeated, tag = "25")]
    pub functions: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Port>,
    #[prost(bytes = "vec", repeated, tag = "13")]
    pub value_info: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "15")]
    pub sparse_constants: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "3")]
    pub integer: i64,
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub kind: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub data: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "13")]
    pub external_data: Vec<Vec<u8>>,
    #[prost(int32, tag = "14")]
    pub location: i32,
}

/// An input or an output.
#[derive(Message)]
pub struct Port {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "vec", tag = "2")]
    pub kind: Vec<u8>,
}

/// The encoded type of every port: a vector of doubles whose length is called "batch".
pub const BATCH_OF_DOUBLES: &[u8] = b"\x0a\x0d\x08\x0b\x12\x09\x0a\x07\x12\x05batch";

pub fn decode(file: &[u8]) -> Result<File, String> {
    if has_too_many_parts(file) {
        return Err(format!("it has more than {MAX_PARTS} parts"));
    }
    File::decode(file).map_err(|error| error.to_string())
}

/// Whether a file has more than [`MAX_PARTS`] parts. One that is two bytes here can be a kilobyte once
/// decoded, so they are counted first. Any part is searched for more, as far as it reads like a message.
fn has_too_many_parts(file: &[u8]) -> bool {
    let (mut pending, mut count) = (vec![file], 0);
    while let Some(mut message) = pending.pop() {
        while let Ok((number, kind)) = decode_key(&mut message) {
            let mut part = message;
            if skip_field(kind, number, &mut message, DecodeContext::default()).is_err() {
                break;
            }
            if kind == WireType::LengthDelimited
                && let Ok(length) = prost::decode_length_delimiter(&mut part)
            {
                pending.push(&part[..length]);
                count += 1;
            }
            if count > MAX_PARTS {
                return true;
            }
        }
    }
    false
}
