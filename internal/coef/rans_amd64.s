//go:build !purego

// The twin of encoder.add.

#include "go_asm.h"
#include "textflag.h"

#define SYMBOLS SI
#define LEFT    CX // symbols
#define ENTRIES R8
#define WORDS   DI
#define X       R9 // the state for this symbol
#define OTHER   R10

// FLUSH moves a word out of the state if that has reached the limit in DX.
#define FLUSH \
	MOVL    X, (WORDS) \
	MOVQ    X, R11 \
	SHRQ    $32, R11 \
	LEAQ    4(WORDS), R12 \
	CMPQ    X, DX \
	CMOVQCC R11, X \
	CMOVQCC R12, WORDS

// func addBMI2(c *encoder, symbols []symbol, entries *encodeEntry)
TEXT ·addBMI2(SB), NOSPLIT, $0-40
	MOVQ c+0(FP), R13
	MOVQ symbols_base+8(FP), SYMBOLS
	MOVQ symbols_len+16(FP), LEFT
	MOVQ entries+32(FP), ENTRIES
	MOVQ encoder_state(R13), OTHER
	MOVQ encoder_other(R13), X
	MOVQ encoder_words(R13), WORDS
	MOVQ (encoder_words+8)(R13), AX
	LEAQ (WORDS)(AX*4), WORDS
	JMP  next

symbol:
	MOVWLZX (SYMBOLS)(LEFT*4), BX // the number, and then its token
	CMPL    BX, $const_directTokens
	JB      token
	BSRL    BX, AX
	DECL    AX                    // bits that follow the token
	MOVQ    $(1<<63), DX
	SHRXQ   AX, DX, DX
	FLUSH
	SHLXQ   AX, X, X
	BZHIL   AX, BX, DX
	ORQ     DX, X
	SHRXL   AX, BX, BX
	LEAL    (const_directTokens-8)(BX)(AX*2), BX

token:
	MOVWLZX 2(SYMBOLS)(LEFT*4), AX
	IMUL3L  $const_tokenRow, AX, AX
	ADDL    AX, BX
	ANDL    $const_entryMask, BX
	ADDL    BX, BX
	LEAQ    (ENTRIES)(BX*8), BX
	MOVWLZX encodeEntry_frequency(BX), DX
	SHLQ    $(63-const_probabilityBits), DX
	FLUSH
	MOVQ    X, DX
	MULXQ   encodeEntry_reciprocal(BX), AX, DX
	MOVWLZX encodeEntry_shift(BX), AX
	SHRXQ   AX, DX, DX
	MOVWLZX encodeEntry_complement(BX), AX
	IMULQ   AX, DX
	MOVWLZX encodeEntry_bias(BX), AX
	ADDQ    X, AX
	MOVQ    OTHER, X
	LEAQ    (AX)(DX*1), OTHER

next:
	DECQ LEFT
	JGE  symbol
	MOVQ OTHER, encoder_state(R13)
	MOVQ X, encoder_other(R13)
	SUBQ encoder_words(R13), WORDS
	SHRQ $2, WORDS
	MOVQ WORDS, (encoder_words+8)(R13)
	RET
