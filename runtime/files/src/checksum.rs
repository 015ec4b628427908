//! The checksum of a model file.
//!
//! It is the file's last metadata entry, so the final 64 bytes are the SHA-256, in hexadecimal, of
//! all the bytes before them. That can be verified before anything is parsed.

use sha2::{Digest, Sha256};

use super::LoadError;

/// Protobuf for ModelProto field 14 (81 bytes) holding a key (13 bytes) and a value (64 bytes).
const ENTRY_HEAD: &[u8] = b"\x72\x51\x0a\x0dbsnn.checksum\x12\x40";
const DIGITS: usize = 64;

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Appends the checksum to an encoded ONNX model.
pub fn seal(mut model: Vec<u8>) -> Vec<u8> {
    model.extend_from_slice(ENTRY_HEAD);
    let checksum = digest(&model);
    model.extend_from_slice(checksum.as_bytes());
    model
}

/// The file's checksum, if the bytes match it.
pub(super) fn verify(file: &[u8]) -> Result<String, LoadError> {
    let (body, stated) = file.split_at(file.len().saturating_sub(DIGITS));
    let checksum = digest(body);
    if body.ends_with(ENTRY_HEAD) && checksum.as_bytes() == stated {
        Ok(checksum)
    } else if file.windows(5).any(|window| window == b"bsnn.") {
        Err(LoadError::Damaged)
    } else {
        Err(LoadError::Foreign)
    }
}
