//! The begin and the end of a scope on x86-64, in assembly.
//!
//! They do what [`super::fast`] does, but for samplers, and jump to that with their arguments as
//! they were if they can't. The compiler's code for a pair has nearly twice as many instructions:
//! it has too few registers to keep the arguments for that jump, and it won't branch on the carry
//! of an addition to memory.
//!
//! Throughout, `r8` is the thread, `r9` the generation that its gate gets back, and `r10` the offset
//! of the innermost frame. A plain store on x86-64 has release order, and a plain load acquires.

mod begin;
mod end;

use std::mem::offset_of;

use super::recorder::ThreadRecorder;
use super::site::Use;
use super::stack::{Frame, Stack};
use super::thread::{self, Thread};
use super::token;
use crate::abi::Site;
use crate::ring::{EntryKind, Head};

pub use super::{run::EPOCH, sampler::SAMPLED_GROUPS};
pub use scopestats_os::slot::QUICK_OFFSET;

macro_rules! in_recorder {
    ($($field:tt)+) => { offset_of!(Thread, recorder) + offset_of!(ThreadRecorder, $($field)+) };
}

pub const NEXT: usize = in_recorder!(window.appender.next);
pub const PUBLISHED: usize = in_recorder!(window.appender.published);
pub const PLAIN_END: usize = in_recorder!(window.plain_end);
pub const COUNTER_END: usize = in_recorder!(window.counter_end);
pub const UNTIMED_END: usize = in_recorder!(window.untimed_end);
pub const END: usize = in_recorder!(window.end);
pub const WIDTH: usize = in_recorder!(window.width);
pub const VECTOR_COUNTS: usize = in_recorder!(window.vector_counts);
pub const FIRST_RECORDED: usize = in_recorder!(stamp.first_recorded);
pub const FIRST_FILTERED: usize = in_recorder!(stamp.first_filtered);

const FRAMES: usize = offset_of!(Thread, stack) + offset_of!(Stack, frames);
pub const TOP: usize = offset_of!(Thread, stack) + offset_of!(Stack, top);
pub const FRAME: usize = size_of::<Frame>();
pub const KEY: usize = FRAMES + offset_of!(Frame, key);
pub const STATE: usize = FRAMES + offset_of!(Frame, state);
pub const BEGAN: usize = FRAMES + offset_of!(Frame, began);
pub const DEPTH_BITS: usize = FRAMES + offset_of!(Frame, depth_bits);

pub const CACHE: usize = offset_of!(Site, cache) + 8 * Use::Scope.cache_index();
pub const BUSY: i64 = thread::BUSY as i64;
pub const MINUS_STEP: i64 = -(token::STEP as i64);
pub const RECORDED: u64 = token::RECORDED;

// What the assembly spells out.
const _: () = {
    assert!(offset_of!(Thread, gate) == 0);
    assert!(EntryKind::Begin.fixed_words() == 2 && EntryKind::End.fixed_words() == 3);
    assert!(
        Head::ROOT.sealed(EntryKind::Begin, 0) + RECORDED == Head::ROOT.sealed(EntryKind::End, 0)
    );
    assert!(Head::new(0, 1).0 == 1 << 20 && Head::ROOT.placed(1, 0).0 == 1 << 40);
    assert!(Head::ROOT.sealed(EntryKind::End, 1) ^ Head::ROOT.sealed(EntryKind::End, 0) == 1 << 32);
};

/// Gives the monotonic clock as `rdtsc` gives the counter, and keeps the registers that hooks need.
///
/// # Safety
/// Only a hook calls it, from its own level of the stack.
#[unsafe(naked)]
pub unsafe extern "C" fn monotonic_ns() {
    std::arch::naked_asm!(
        r"
        .cfi_startproc
        .irp register, rcx, rsi, r8, r9, r10, r11, rax, rax
            push \register
            .cfi_adjust_cfa_offset 8
        .endr
            mov edi, {clock}
            mov rsi, rsp
            call [rip + {clock_gettime}@GOTPCREL]
            imul rax, [rsp], 1000000000
            add rax, [rsp + 8]
            mov rdx, rax
            shr rdx, 32
        .irp register, rdi, rdi, r11, r10, r9, r8, rsi, rcx
            pop \register
            .cfi_adjust_cfa_offset -8
        .endr
            ret
        .cfi_endproc
        ",
        clock = const libc::CLOCK_MONOTONIC,
        clock_gettime = sym libc::clock_gettime,
    )
}

/// Surrounds a hook's text with what both need: it enters the thread, and declines if the text runs
/// off its end. An entry has `$fixed` words before its values.
#[doc(hidden)]
#[macro_export]
macro_rules! scope_hook_asm {
    ($declined:path, $fixed:literal, $text:literal, $($name:ident = $constant:ident),*) => {
        std::arch::naked_asm!(
            r"
            .hidden {offset}, {epoch}, {sampled_groups}, {monotonic}

            // From 4 to 8 values, as two vectors that may overlap.
            .macro copy_vectors entry, values, count
                vmovups ymm0, [\values]
                vmovups ymm1, [\values + 8 * \count - 32]
                vmovups [\entry + 8 * {fixed}], ymm0
                vmovups [\entry + 8 * {fixed} + 8 * \count - 32], ymm1
                vzeroupper
            .endm

            // One value or more.
            .macro copy_words entry, values, count, left
                mov \left, \count
            2:  mov rax, [\values + 8 * \left - 8]
                mov [\entry + 8 * {fixed} + 8 * \left - 8], rax
                dec \left
                jnz 2b
            .endm

            // Jumps if the group of the head in eax has a sampler. It changes rcx.
            .macro if_sampled target
                shr eax, 20
                mov ecx, [rip + {sampled_groups}]
                bt ecx, eax
                jc \target
            .endm

            // In place of rdtsc, with the monotonic clock or none.
            .macro other_clock target
                xor eax, eax
                xor edx, edx
                cmp rax, [r8 + {untimed_end}]
                jne \target
                call {monotonic}
                jmp \target
            .endm

            .macro publish words
                mov rax, [r8 + {published}]
                add qword ptr [rax], \words
            .endm

            .p2align 6
            .cfi_startproc
                mov rax, [rip + {offset}]
                mov r8, fs:[rax]
                mov r9, [rip + {epoch}]
                cmp [r8], r9
                jne {declined}
                mov qword ptr [r8], {busy}
                mov r10, [r8 + {top}]
            ",
            $text,
            r"
                mov [r8], r9
                jmp {declined}
            .cfi_endproc
            .purgem copy_vectors
            .purgem copy_words
            .purgem if_sampled
            .purgem other_clock
            .purgem publish
            ",
            declined = sym $declined,
            fixed = const $fixed,
            offset = sym $crate::record::x86_64::QUICK_OFFSET,
            epoch = sym $crate::record::x86_64::EPOCH,
            sampled_groups = sym $crate::record::x86_64::SAMPLED_GROUPS,
            busy = const $crate::record::x86_64::BUSY,
            next = const $crate::record::x86_64::NEXT,
            published = const $crate::record::x86_64::PUBLISHED,
            plain_end = const $crate::record::x86_64::PLAIN_END,
            counter_end = const $crate::record::x86_64::COUNTER_END,
            untimed_end = const $crate::record::x86_64::UNTIMED_END,
            end = const $crate::record::x86_64::END,
            monotonic = sym $crate::record::x86_64::monotonic_ns,
            width = const $crate::record::x86_64::WIDTH,
            vector_counts = const $crate::record::x86_64::VECTOR_COUNTS,
            top = const $crate::record::x86_64::TOP,
            frame = const $crate::record::x86_64::FRAME,
            key = const $crate::record::x86_64::KEY,
            state = const $crate::record::x86_64::STATE,
            began = const $crate::record::x86_64::BEGAN,
            recorded = const $crate::record::x86_64::RECORDED,
            $($name = const $crate::record::x86_64::$constant),*
        )
    };
}
