//! Loading model files, whole and otherwise.

use bsnn::model::{MAX_FILE_BYTES, seal};
use bsnn::{Family, LoadError, Model};
use proptest::prelude::*;

use crate::cases::seeded;

/// The length of the checksum's metadata entry.
const SEAL: usize = 83;

/// The European file with some bytes replaced, under a checksum that is right again.
fn edited(from: &[u8], to: &[u8]) -> Result<Model, LoadError> {
    let file = Model::shipped_file(Family::European);
    let mut body = file[..file.len() - SEAL].to_vec();
    let place = body
        .windows(from.len())
        .position(|window| window == from)
        .expect("the bytes to replace are there");
    body.splice(place..place + from.len(), to.iter().copied());
    Model::from_bytes(&seal(body))
}

#[test]
fn every_shipped_file_passes_the_checks_that_compiling_in_skips() {
    for family in Family::ALL {
        let model = Model::from_bytes(Model::shipped_file(family))
            .unwrap_or_else(|error| panic!("{family}: {error}"));
        assert_eq!((model.family(), model.checksum()), (family, Model::shipped(family).checksum()));
        assert!(model.metadata().certificate.points >= 20_000);
    }
}

#[test]
fn each_kind_of_bad_file_is_told_apart() {
    let file = Model::shipped_file(Family::European);
    assert!(matches!(Model::from_bytes(b""), Err(LoadError::Foreign)));
    assert!(matches!(Model::from_bytes(b"type,spot\ncall,100\n"), Err(LoadError::Foreign)));
    assert!(matches!(Model::from_bytes(&file[..file.len() - 1]), Err(LoadError::Damaged)));
    assert!(matches!(Model::from_bytes(&vec![0; MAX_FILE_BYTES + 1]), Err(LoadError::TooLarge)));
    assert!(matches!(Model::open("no/such/file.onnx"), Err(LoadError::Unreadable(_))));
    assert!(matches!(
        edited(b"bsnn.format\x12\x011", b"bsnn.format\x12\x012"),
        Err(LoadError::Newer(_))
    ));
    assert!(matches!(
        edited(b"bsnn.revision\x12\x011", b"bsnn.revision\x12\x017"),
        Err(LoadError::Newer(_))
    ));
    assert!(matches!(
        edited(b"bsnn.family\x12\x08european", b"bsnn.family\x12\x08bermudan"),
        Err(LoadError::Newer(_))
    ));
    assert!(edited(b"Sqrt", b"Loop").unwrap_err().to_string().contains("Loop"));
}

#[test]
fn a_graph_that_is_not_the_function_served_is_refused() {
    assert!(edited(b"Sqrt", b"Sqrt").is_ok());
    let refusal = edited(&9f64.to_le_bytes(), &9.1f64.to_le_bytes()).unwrap_err();
    assert!(refusal.to_string().contains("its graph gives"), "{refusal}");
    // A wider box in the metadata would let the network answer where it was never certified.
    let refusal = edited(b"\"vol\":[0.05,1.5]", b"\"vol\":[0.05,2.5]").unwrap_err();
    assert!(refusal.to_string().contains("its graph gives"), "{refusal}");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_flipped_bit_is_refused(place: prop::sample::Index, bit in 0..8) {
        let mut file = Model::shipped_file(Family::LogUtility).to_vec();
        *place.get_mut(&mut file) ^= 1u8 << bit;
        prop_assert!(matches!(Model::from_bytes(&file), Err(LoadError::Damaged)));
    }

    #[test]
    fn damage_under_a_valid_checksum_is_refused_or_leaves_a_working_model(place: prop::sample::Index, byte: u8) {
        let file = Model::shipped_file(Family::LogUtility);
        let mut body = file[..file.len() - SEAL].to_vec();
        *place.get_mut(&mut body) = byte;
        if let Ok(model) = Model::from_bytes(&seal(body)) {
            let fraction = model.evaluate(bsnn::Instructions::best(), &model.problem().inputs_at(|| 0.5))[0];
            prop_assert!((0.0..=1.0).contains(&fraction));
        }
    }
}
