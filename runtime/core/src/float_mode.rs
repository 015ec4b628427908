//! The floating-point mode. A host may round otherwise, trap exceptions or flush tiny numbers to zero,
//! and every formula here assumes that it does none of those.

#![allow(unsafe_code)]

use std::arch::asm;
use std::hint::{black_box, cold_path};

cfg_select! {
    target_arch = "x86_64" => {
        /// MXCSR: the bits that set the mode, and their default. The rest record past exceptions.
        const MODE: u64 = 0xffc0;
        const DEFAULT: u64 = 0x1f80;

        #[inline(always)]
        fn read() -> u64 {
            let mut register = 0u32;
            // SAFETY: it stores four bytes in a local.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut register, options(nostack, preserves_flags)) };
            register.into()
        }

        #[inline(always)]
        fn write(register: u64) {
            let register = register as u32;
            // SAFETY: it sets the mode that Rust assumes, or the one that the host called with.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const register, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        /// FPCR holds only the mode.
        const MODE: u64 = u64::MAX;
        const DEFAULT: u64 = 0;

        #[inline(always)]
        fn read() -> u64 {
            let register;
            // SAFETY: it only reads a register.
            unsafe { asm!("mrs {}, fpcr", out(reg) register, options(nostack, preserves_flags)) };
            register
        }

        #[inline(always)]
        fn write(register: u64) {
            // SAFETY: it sets the mode that Rust assumes, or the one that the host called with.
            unsafe { asm!("msr fpcr, {}", in(reg) register, options(nostack)) };
        }
    }
}

/// Puts the host's mode back, also after a panic.
struct HostMode(u64);

impl Drop for HostMode {
    #[inline(always)]
    fn drop(&mut self) {
        write(self.0);
    }
}

/// Runs `action` in the default mode, and leaves the thread in the mode that it had. For a host that
/// is in the default mode, that costs one read of a register.
#[inline(always)]
pub fn in_default_float_mode<R>(action: impl FnOnce() -> R) -> R {
    let register = read();
    let host = (register & MODE != DEFAULT).then(|| {
        cold_path();
        write(DEFAULT);
        HostMode(register)
    });
    let result = action();
    match host {
        // The compiler knows of no mode, and must not leave any arithmetic until after the switch.
        Some(_host) => black_box(result),
        None => result,
    }
}
