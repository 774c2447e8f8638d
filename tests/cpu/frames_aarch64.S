/* Assembly whose unwind table is hard to follow, in the ways that OpenSSL's and libc's are. */
#define FUNCTION(name) .globl name; .type name, %function; name: .cfi_startproc; hint 34
#define END(name) .cfi_endproc; .size name, . - name

    .text
FUNCTION(dispatch)
    b spares_registers
END(dispatch)

/* The return address stays in a scratch register across a call. */
FUNCTION(scratch_register)
    mov x17, x30
    .cfi_register x30, x17
    bl spares_registers
    ret x17
END(scratch_register)

FUNCTION(spares_registers)
    nop
    ret
END(spares_registers)

/* The table says nothing of its frame. */
FUNCTION(hollow)
    hint 25
    stp x29, x30, [sp, -48]!
    mov x29, sp
    stp x19, x20, [sp, 16]
    sub sp, sp, 128
    bl spares_registers
    add sp, sp, 128
    ldp x19, x20, [sp, 16]
    ldp x29, x30, [sp], 48
    hint 29
    ret
END(hollow)

FUNCTION(popped_return)
    mov x17, x30
    .cfi_register x30, x17
    brk 0
    ret x17
END(popped_return)

    .section .note.GNU-stack, "", %progbits
