/* Assembly whose unwind table is hard to follow, in the ways that OpenSSL's and libc's are. */
#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
/* The CFA is 8 above the word at an offset, of one signed byte, from the stack pointer. */
#define CFA_SAVED_AT(offset) .cfi_escape 0x0f, 5, 0x77, (offset) & 0x7f, 0x06, 0x23, 8

    .text
FUNCTION(dispatch)
    jmp red_zone
END(dispatch)

/* The table reads the frame's address from below the stack pointer, which no copy holds. */
FUNCTION(red_zone)
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $2048, %rsp
    and $-64, %rsp
    mov %rax, 32(%rsp)
    mov %rax, -8(%rsp)
    CFA_SAVED_AT(-8)
    xor %eax, %eax
    nop
    mov -8(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
END(red_zone)

/* The frame's address stays in a scratch register across a call. */
FUNCTION(scratch_register)
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $2048, %rsp
    and $-64, %rsp
    call spares_registers
    mov %rax, %rsp
    .cfi_def_cfa_register %rsp
    ret
END(scratch_register)

FUNCTION(spares_registers)
    nop
    ret
END(spares_registers)

/* The table says nothing of its frame. */
FUNCTION(hollow)
    push %rbp
    mov %rsp, %rbp
    sub $128, %rsp
    and $-64, %rsp
    call spares_registers
    sub $8, %rsp
    nop
    leave
    ret
END(hollow)

/* As vfork does, it holds its return address in a register. */
FUNCTION(popped_return)
    pop %rdi
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rdi
    int3
    push %rdi
    .cfi_def_cfa_offset 8
    .cfi_offset %rip, -8
    ret
END(popped_return)

    .section .note.GNU-stack, "", @progbits
