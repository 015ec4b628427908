//! Turns the shipped European model into Burn source code.

fn main() {
    let model = "../../models/european.onnx";
    println!("cargo::rerun-if-changed={model}");
    // The importer makes Rust names of the inputs, and `type` is a keyword. A name of the same length
    // can be swapped in without decoding the file.
    let mut file = std::fs::read(model).unwrap();
    while let Some(place) = file.windows(6).position(|window| window == b"\x0a\x04type") {
        file[place + 2..place + 6].copy_from_slice(b"kind");
    }
    let renamed = format!("{}/european.onnx", std::env::var("OUT_DIR").unwrap());
    std::fs::write(&renamed, file).unwrap();
    burn_onnx::ModelGen::new().input(&renamed).out_dir("model/").run_from_script();
}
