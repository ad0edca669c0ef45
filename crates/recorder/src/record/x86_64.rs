//! The begin and the end of a scope on x86-64, in assembly.
//!
//! They do what [`super::fast`] does, but for samplers, and jump to that with their arguments as
//! they were if they can't. They are the only hooks that a program may run millions of times a second for
//! little else, and the compiler's code for them is half as long again: it has too few registers
//! to keep the arguments for the jump, and won't take a branch from an addition to memory.
//!
//! Throughout, `r8` is the thread, `r9` the generation that its gate gets back, and `r10` the offset
//! of the innermost frame. A plain store on x86-64 has release order, and a plain load acquires.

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
pub const BEGIN_TO_END: u64 =
    Head::ROOT.sealed(EntryKind::Begin, 0) ^ Head::ROOT.sealed(EntryKind::End, 0);

// What the assembly spells out.
const _: () = {
    assert!(offset_of!(Thread, gate) == 0);
    assert!(EntryKind::Begin.fixed_words() == 2 && EntryKind::End.fixed_words() == 3);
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

/// Surrounds a hook's text with what both need. An entry has `$fixed` words before its values.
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
            .macro copy_words entry, values, count
                mov rdi, \count
            2:  mov rax, [\values + 8 * rdi - 8]
                mov [\entry + 8 * {fixed} + 8 * rdi - 8], rax
                dec rdi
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

/// The body of a naked `scopestats_begin`: the site is in `rdi`, the ring in `esi`, the values in
/// `rdx` and their count in `rcx`. The head is built in `r11`, and the entry goes to `rsi`.
#[macro_export]
macro_rules! begin_asm {
    ($declined:path) => {
        $crate::scope_hook_asm!(
            $declined,
            2,
            r"
            // A token that is taken and then not used does no harm.
            .macro take_token
                add qword ptr [r8 + r10 + {frame} + {key}], {minus_step}
                jnc .Lbegin_without_token
            .endm

            .macro place_values
                test rdx, rdx
                jz .Lbegin_declined
                cmp esi, 255
                ja .Lbegin_declined
                take_token
                shl rsi, 40
                or r11, rsi
                mov rsi, [r8 + {next}]
            .endm

            .macro store_begin
                shl rdx, 32
                or rax, rdx
                or r11, [r8 + r10 + {frame} + {depth_bits}]
                mov [rsi], r11
                mov [rsi + 8], rax
                mov [r8 + r10 + {frame} + {state}], r11
                mov [r8 + r10 + {frame} + {began}], rax
            .endm

            .macro open_frame
                add qword ptr [r8 + {top}], {frame}
                mov rax, [r8 + r10 + {frame} + {key}]
                mov [r8], r9
            .endm

                test rdi, rdi
                jz .Lbegin_declined
                mov r11, [rdi + {cache}]
                cmp r11, [r8 + {first_filtered}]
                jae .Lbegin_filtered
                sub r11, [r8 + {first_recorded}]
                jb .Lbegin_declined
                mov eax, esi
                or rax, rcx
                jnz .Lbegin_values
                take_token
                mov rsi, [r8 + {next}]
                cmp rsi, [r8 + {plain_end}]
                jae .Lbegin_plain_unusual
            .Lbegin_plain_clock:
                rdtsc
            .Lbegin_plain_store:
                store_begin
                add qword ptr [r8 + {next}], 16
                publish 2
                open_frame
                add rax, {recorded}
                ret

            .Lbegin_filtered:
                take_token
                mov [r8 + r10 + {frame} + {state}], r11
                open_frame
                ret

            .Lbegin_values:
                lea rax, [rcx - 4]
                cmp rax, [r8 + {vector_counts}]
                jae .Lbegin_words
                place_values
                cmp rsi, [r8 + {counter_end}]
                jae .Lbegin_vectors_other
                copy_vectors rsi, rdx, rcx
            .Lbegin_values_clock:
                rdtsc
            .Lbegin_values_store:
                store_begin
                mov [rsi + 4], cl
                add rcx, 2
                lea rsi, [rsi + 8 * rcx]
                mov [r8 + {next}], rsi
                publish rcx
                open_frame
                add rax, {recorded}
                ret

            .Lbegin_plain_unusual:
                mov eax, r11d
                if_sampled .Lbegin_plain_declined
                cmp rsi, [r8 + {counter_end}]
                jb .Lbegin_plain_clock
                cmp rsi, [r8 + {end}]
                jae .Lbegin_plain_declined
                other_clock .Lbegin_plain_store

            .Lbegin_vectors_other:
                cmp rsi, [r8 + {end}]
                jae .Lbegin_placed
                copy_vectors rsi, rdx, rcx
                other_clock .Lbegin_values_store

            .Lbegin_words:
                lea rax, [rcx - 1]
                cmp rax, [r8 + {width}]
                jae .Lbegin_declined
                place_values
                cmp rsi, [r8 + {counter_end}]
                jae .Lbegin_words_other
                copy_words rsi, rdx, rcx
                jmp .Lbegin_values_clock
            .Lbegin_words_other:
                cmp rsi, [r8 + {end}]
                jae .Lbegin_placed
                copy_words rsi, rdx, rcx
                other_clock .Lbegin_values_store

            .purgem take_token
            .purgem place_values
            .purgem store_begin
            .purgem open_frame

            // These put back what has been changed.
            .Lbegin_without_token:
                sub qword ptr [r8 + r10 + {frame} + {key}], {minus_step}
                jmp .Lbegin_declined
            .Lbegin_plain_declined:
                xor ecx, ecx
            .Lbegin_placed:
                mov rsi, r11
                shr rsi, 40
            .Lbegin_declined:
            ",
            cache = CACHE,
            first_recorded = FIRST_RECORDED,
            first_filtered = FIRST_FILTERED,
            depth_bits = DEPTH_BITS,
            minus_step = MINUS_STEP
        )
    };
}

/// The body of a naked `scopestats_end`: the token is in `rdi`, the values in `rsi` and their count
/// in `rdx`. The entry goes to `r11`. No token is the root's, so the root is never closed.
#[macro_export]
macro_rules! end_asm {
    ($declined:path) => {
        $crate::scope_hook_asm!(
            $declined,
            3,
            r"
            .macro store_end
                mov rax, [r8 + r10 + {state}]
                xor rax, {begin_to_end}
                mov [r11], rax
                mov rax, [r8 + r10 + {began}]
                mov [r11 + 16], rax
            .endm

            .macro close_frame
                sub qword ptr [r8 + {top}], {frame}
                mov [r8], r9
                ret
            .endm

                sub rdi, [r8 + r10 + {key}]
                jz .Lend_filtered
                mov r11, [r8 + {next}]
                lea rax, [rdi - {recorded}]
                or rax, rdx
                jnz .Lend_values
                cmp r11, [r8 + {plain_end}]
                jae .Lend_plain_unusual
            .Lend_plain_clock:
                rdtsc
            .Lend_plain_store:
                mov [r11 + 8], eax
                mov [r11 + 12], edx
                store_end
                add qword ptr [r8 + {next}], 24
                publish 3
            .Lend_filtered:
                close_frame

            .Lend_values:
                cmp rdi, {recorded}
                jne .Lend_declined
                test rsi, rsi
                jz .Lend_declined
                lea rax, [rdx - 4]
                cmp rax, [r8 + {vector_counts}]
                jae .Lend_words
                cmp r11, [r8 + {counter_end}]
                jae .Lend_vectors_other
                copy_vectors r11, rsi, rdx
            .Lend_values_clock:
                store_end
                mov [r11 + 4], dl
                lea rcx, [rdx + 3]
                rdtsc
            .Lend_values_store:
                mov [r11 + 8], eax
                mov [r11 + 12], edx
                lea r11, [r11 + 8 * rcx]
                mov [r8 + {next}], r11
                publish rcx
                close_frame

            .Lend_plain_unusual:
                mov eax, [r8 + r10 + {state}]
                if_sampled .Lend_declined
                cmp r11, [r8 + {counter_end}]
                jb .Lend_plain_clock
                cmp r11, [r8 + {end}]
                jae .Lend_declined
                other_clock .Lend_plain_store

            .Lend_vectors_other:
                cmp r11, [r8 + {end}]
                jae .Lend_declined
                copy_vectors r11, rsi, rdx
            .Lend_values_other:
                store_end
                mov [r11 + 4], dl
                lea rcx, [rdx + 3]
                other_clock .Lend_values_store

            .Lend_words:
                cmp rdx, [r8 + {width}]
                ja .Lend_declined
                cmp r11, [r8 + {counter_end}]
                jae .Lend_words_other
                copy_words r11, rsi, rdx
                jmp .Lend_values_clock
            .Lend_words_other:
                cmp r11, [r8 + {end}]
                jae .Lend_declined
                copy_words r11, rsi, rdx
                jmp .Lend_values_other

            .purgem store_end
            .purgem close_frame

            .Lend_declined:
                add rdi, [r8 + r10 + {key}]
            ",
            begin_to_end = BEGIN_TO_END
        )
    };
}
