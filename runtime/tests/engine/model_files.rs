//! Loading model files, whole and otherwise.

use bsnn::model::{MAX_FILE_BYTES, seal};
use bsnn::{Family, LoadError, Model};
use proptest::prelude::*;

use crate::cases::seeded;

/// The length of the checksum's metadata entry.
const SEAL: usize = 83;

/// The European file with some bytes replaced, under a checksum that is right again.
fn edited(from: &[u8], to: &[u8]) -> Result<Model, LoadError> {
    Model::from_bytes(&replaced(Model::shipped_file(Family::European), from, to))
}

pub fn replaced(file: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut body = file[..file.len() - SEAL].to_vec();
    let place = body
        .windows(from.len())
        .position(|window| window == from)
        .expect("the bytes to replace are there");
    body.splice(place..place + from.len(), to.iter().copied());
    seal(body)
}

/// The file, as if it had been trained under an earlier formula.
pub fn of_earlier_revision(file: &[u8]) -> Vec<u8> {
    replaced(file, b"bsnn.revision\x12\x011", b"bsnn.revision\x12\x010")
}

#[test]
fn an_earlier_revision_is_served_by_its_own_formula_whatever_that_is() {
    let file = of_earlier_revision(Model::shipped_file(Family::European));
    let other = replaced(&file, &9f64.to_le_bytes(), &9.1f64.to_le_bytes());
    let inputs = [-1.0, 90.0, 100.0, 1.0, 0.03, 0.0, 0.2];
    let [same, other] = [file, other].map(|file| Model::from_bytes(&file).unwrap());
    let price = |model: &Model| model.evaluate(bsnn::Instructions::best(), &inputs)[0];
    let shipped = price(&Model::shipped(Family::European));
    assert!(same.revision() == 0 && (price(&same) - shipped).abs() < 1e-9);
    assert!((1e-4..0.1).contains(&(price(&other) - shipped).abs()), "{}", price(&other));
}

#[test]
fn every_shipped_file_passes_the_checks_that_compiling_in_skips() {
    for family in Family::SHIPPED {
        let model = Model::from_bytes(Model::shipped_file(family))
            .unwrap_or_else(|error| panic!("{family}: {error}"));
        assert_eq!((model.family(), model.checksum()), (family, Model::shipped(family).checksum()));
        // Each of a book policy's comparisons is a whole dynamic programme.
        let least = if family == Family::BookHedging { 400 } else { 20_000 };
        assert!(model.metadata().certificate.comparisons >= least, "{family}");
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
    // This moves a price by a few millionths of the strike.
    assert!(edited(&9f64.to_le_bytes(), &9.001f64.to_le_bytes()).is_err());
    // A wider box in the metadata would let the network answer where it was never certified.
    let refusal = edited(b"\"vol\":[0.05,1.5]", b"\"vol\":[0.05,2.5]").unwrap_err();
    assert!(refusal.to_string().contains("its graph gives"), "{refusal}");
}

proptest! {
    #![proptest_config(seeded(crate::hostile::cases() / 10))]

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
        let loaded = Model::from_bytes(&seal(body));
        // That is the message for a panic inside tract, which would have printed.
        prop_assert!(!loaded.as_ref().is_err_and(|error| error.to_string().contains("cannot process")));
        if let Ok(model) = loaded {
            let fraction = model.evaluate(bsnn::Instructions::best(), &model.problem().inputs_at(&mut || 0.5))[0];
            prop_assert!((0.0..=1.0).contains(&fraction));
        }
    }
}

#[test]
fn the_activation_has_the_derivatives_it_states() {
    for x in [-5.0, -0.3, 0.0, 1.1, 2.0] {
        let jet = bsnn::number::Jet::<f64, 1, 1>::variable(x, 0);
        let [automatic, ..] = bsnn::family::activation(jet);
        let [_, first, second] = bsnn::family::activation(x);
        assert!((automatic.slope(0) - first).abs() < 1e-15, "at {x}");
        assert!((automatic.second() - second).abs() < 1e-15, "at {x}");
    }
}
