//! The shipped model files, compiled in.

macro_rules! files {
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)* ; $($own:tt)*) => {
        /// Each shipped family's file, in the order of the registry.
        pub static FILES: &[&[u8]] = &[$(include_bytes!(concat!(stringify!($name), ".onnx"))),*];
    };
}
bsnn_kernel::families!(files);
