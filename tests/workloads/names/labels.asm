; A program that spends its time under two local labels of one function that has no size.
global main:function

section .text
main:
    mov ecx, 200000000
.first:
    dec ecx
    jnz .first
    mov ecx, 200000000
.second:
    dec ecx
    jnz .second
    xor eax, eax
    ret

section .note.GNU-stack noalloc noexec nowrite progbits
