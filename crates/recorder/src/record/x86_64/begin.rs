//! The begin of a scope. A frame's offsets have `{frame}` added, since it is the one above the top.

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
                copy_words rsi, rdx, rcx, rdi
                jmp .Lbegin_values_clock
            .Lbegin_words_other:
                cmp rsi, [r8 + {end}]
                jae .Lbegin_placed
                copy_words rsi, rdx, rcx, rdi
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
