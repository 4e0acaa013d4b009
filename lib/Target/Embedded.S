// The files that the compiler carries, each between a pair of symbols.

.macro embed name, path
  .balign 16
  .globl \name\()Begin, \name\()End
\name\()Begin:
  .incbin "\path"
\name\()End:
.endm

.section .rodata
embed onnxLiteInterface, INTERFACE
embed onnxLiteX86Runtime, RUNTIME_X86_64
embed onnxLiteAArch64Runtime, RUNTIME_AARCH64

.section .note.GNU-stack, "", %progbits
