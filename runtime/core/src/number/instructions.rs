//! The choice of vector instructions, made at run time.

use std::fmt;

use fearless_simd::Level;

/// A set of vector instructions that this processor has.
///
/// A set that cannot fuse multiply-adds rounds otherwise, which moves a network's price by up to a
/// millionth of the spot or the strike.
#[derive(Clone, Copy, Debug)]
pub struct Instructions(#[doc(hidden)] pub Set);

/// Each set costs a copy of every formula, so SSE4.2, which adds little to SSE2 here, is left out.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Sse2(fearless_simd::Sse2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("bsnn runs on x86-64 and AArch64");

impl Instructions {
    /// Every set that this processor has, fastest first.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let sets = [
            level.as_avx512().map(Set::Avx512),
            level.as_avx2().map(Set::Avx2),
            level.as_sse2().map(Set::Sse2),
        ];
        #[cfg(target_arch = "aarch64")]
        let sets = [level.as_neon().map(Set::Neon)];
        sets.into_iter().flatten().map(Self).collect()
    }

    /// The fastest set.
    pub fn best() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Instructions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Set::Sse2(_) => "SSE2",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "NEON",
        })
    }
}

/// Compiles `$body` once for each set, and runs the copy for `$instructions`.
#[macro_export]
macro_rules! dispatch {
    ($instructions:expr, $simd:ident => $body:expr) => {{
        use fearless_simd::Simd as _;
        use $crate::number::instructions::Set;
        match $instructions.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Set::Avx2($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Set::Sse2($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Set::Neon($simd) => $simd.vectorize(
                #[inline(always)]
                || $body,
            ),
        }
    }};
}
