#pragma once

// Starts the definition of a call that UCX hooks. UCX overwrites a function's first bytes and runs them
// elsewhere, which it can do only for a few instructions. Compilers promise none of those, so the entry is
// written out.
#if defined(__x86_64__)
#define PLAIT_HOOKABLE_ENTRY ".rept 4\n movl $0, %eax\n .endr\n jmp "
#else
#define PLAIT_HOOKABLE_ENTRY ".rept 8\n nop\n .endr\n b "
#endif

#define PLAIT_HOOKABLE(name)                                                                          \
  asm(".pushsection .text\n .balign 16\n .globl " #name "\n .type " #name ", @function\n" #name       \
      ":\n" PLAIT_HOOKABLE_ENTRY "body_of_" #name "\n .size " #name ", . - " #name "\n .popsection"); \
  extern "C" [[gnu::visibility("hidden"), gnu::used]] CUresult body_of_##name
