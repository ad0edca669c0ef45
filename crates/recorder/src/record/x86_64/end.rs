//! The end of a scope.

/// The body of a naked `scopestats_end`: the token is in `rdi`, the values in `rsi` and their count
/// in `rdx`. The entry goes to `r11`. The key is subtracted from the token, which leaves its kind.
/// No token is the root's, so the root is never closed.
#[macro_export]
macro_rules! end_asm {
    ($declined:path) => {
        $crate::scope_hook_asm!(
            $declined,
            3,
            r"
            // The kind of a recorded scope's token is also what turns a begin's head into an end's.
            .macro store_end
                add rdi, [r8 + r10 + {state}]
                mov [r11], rdi
                mov rdi, [r8 + r10 + {began}]
                mov [r11 + 16], rdi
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
                store_end
            .Lend_plain_store:
                mov [r11 + 8], eax
                mov [r11 + 12], edx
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
                store_end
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
                copy_words r11, rsi, rdx, rcx
                jmp .Lend_values_clock
            .Lend_words_other:
                cmp r11, [r8 + {end}]
                jae .Lend_declined
                copy_words r11, rsi, rdx, rcx
                jmp .Lend_values_other

            .purgem store_end
            .purgem close_frame

            // This puts back the token.
            .Lend_declined:
                add rdi, [r8 + r10 + {key}]
            ",
        )
    };
}
